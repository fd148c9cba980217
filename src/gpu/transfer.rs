//! From host data to host data: upload, run, read back.

use super::receipt::{RECEIPT_SIZE, Receipt};
use super::scopes::watch;
use super::wgpu::{self, BufferUsages as Usage};
use super::{Bindings, GpuPooler};
use crate::call::{Call, OutputMut, Wait};
use crate::{Error, Result, Slot};

/// Buffers that are freed when the call ends, however it ends. A browser would keep them until
/// its next garbage collection.
#[derive(Default)]
struct Temporaries(Vec<wgpu::Buffer>);

impl Temporaries {
    fn create(&mut self, gpu: &GpuPooler, label: &str, size: u64, usage: Usage) -> Result<wgpu::Buffer> {
        let buffer = gpu.create_buffer(label, size, usage)?;
        self.0.push(buffer.clone());
        Ok(buffer)
    }
}

impl Drop for Temporaries {
    fn drop(&mut self) {
        self.0.iter().for_each(wgpu::Buffer::destroy);
    }
}

/// A call that is on its way, and the buffers that the host will read it from.
struct Submitted {
    results: Vec<(Slot, wgpu::Buffer)>,
    receipt: wgpu::Buffer,
    submissions: usize,
}

impl GpuPooler {
    pub(crate) async fn execute(&self, call: &Call<'_>, wait: Wait, mut output: OutputMut<'_>) -> Result<()> {
        let mut readbacks = Temporaries::default();
        let (submitted, verdict) = watch(&self.device, || self.submit(call, &mut readbacks));
        verdict.wait().await?;
        let Submitted { results, receipt, submissions } = submitted?;

        self.map(&readbacks.0, wait).await?;
        let mut count = [0; size_of::<u32>()];
        read(&receipt, &mut count)?;
        Receipt::check(u32::from_le_bytes(count), submissions)?;
        for (slot, buffer) in &results {
            match (slot, &mut output.indices) {
                (Slot::Indices, Some(indices)) => read(buffer, bytemuck::cast_slice_mut(indices))?,
                _ => read(buffer, output.values)?,
            }
        }
        Ok(())
    }

    fn submit(&self, call: &Call<'_>, readbacks: &mut Temporaries) -> Result<Submitted> {
        let prepared = self.prepare(&call.job)?;
        let (mut storage, mut buffers) = (Temporaries::default(), Vec::new());
        let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        for &slot in Slot::ALL {
            let size = match slot {
                Slot::Scratch => Some(prepared.scratch_size()),
                _ => call.job.buffer_size(slot),
            };
            let Some(size) = size.filter(|&size| size > 0) else { continue };
            let buffer = storage.create(self, slot.name(), size, usage)?;
            if let Some(bytes) = call.bytes(slot) {
                write_padded(&self.queue, &buffer, bytes);
            }
            buffers.push((slot, buffer));
        }
        let bindings = buffers.iter().fold(Bindings::new(), |all, (slot, buffer)| all.with(*slot, buffer));
        let pieces = prepared.bind(bindings)?.split();
        let count = storage.create(self, "receipt", RECEIPT_SIZE, usage)?;
        let receipt = Receipt::new(self, &count)?;

        let new_encoder = || self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let mut encoder = new_encoder();
        for (number, piece) in pieces.iter().enumerate() {
            if number > 0 {
                self.queue.submit([std::mem::replace(&mut encoder, new_encoder()).finish()]);
            }
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
            piece.record_in_pass(&mut pass);
            receipt.record(&mut pass);
        }

        let mut read_back = |buffer: &wgpu::Buffer| -> Result<wgpu::Buffer> {
            let copy =
                readbacks.create(self, "readback", buffer.size(), Usage::MAP_READ | Usage::COPY_DST)?;
            encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
            Ok(copy)
        };
        let results =
            buffers.iter().filter(|(slot, _)| *slot != Slot::Scratch && call.job.kind.writes(*slot));
        let results = results.map(|(slot, buffer)| Ok((*slot, read_back(buffer)?))).collect::<Result<_>>()?;
        // The count is copied last, so that it vouches for the copies before it.
        let receipt = read_back(&count)?;
        self.queue.submit([encoder.finish()]);
        Ok(Submitted { results, receipt, submissions: pieces.len() })
    }
}

/// Fills `bytes` from the start of a mapped buffer.
fn read(buffer: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
    bytes.copy_from_slice(&buffer.get_mapped_range(..).map_err(Error::device)?[..bytes.len()]);
    Ok(())
}

/// Uploads `bytes`, padded with zeros, because a queue copies only whole 4-byte words.
fn write_padded(queue: &wgpu::Queue, buffer: &wgpu::Buffer, bytes: &[u8]) {
    let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
    queue.write_buffer(buffer, 0, words);
    if !rest.is_empty() {
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        queue.write_buffer(buffer, words.len() as u64, &last);
    }
}
