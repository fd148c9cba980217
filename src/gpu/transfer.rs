//! From host data to host data: upload, run, read back.

use wgpu::BufferUsages as Usage;

use super::scopes::{device_error, watch};
use super::{Bindings, GpuPooler};
use crate::call::{Call, Wait};
use crate::plan::Plan;
use crate::{Error, Job, Output, Result, Slot};

/// Buffers that are freed when the call ends, however it ends. A browser would keep them until
/// its next garbage collection.
#[derive(Default)]
struct Temporaries(Vec<(Slot, wgpu::Buffer)>);

impl Drop for Temporaries {
    fn drop(&mut self) {
        self.0.iter().for_each(|(_, buffer)| buffer.destroy());
    }
}

impl GpuPooler {
    /// Whether [`execute`](Self::execute) can take `job` whole, within the limits and the budget.
    pub(crate) fn check_fits(&self, job: &Job, budget: u64) -> Result<()> {
        self.check_computes()?;
        let mut bytes = Plan::scratch_in_one_piece(job, &self.target)?;
        for (slot, size) in Slot::ALL.iter().filter_map(|&slot| Some((slot, job.buffer_size(slot)?))) {
            Error::check_limit(
                format_args!("the size in bytes of the {slot} buffer"),
                size,
                self.target.max_buffer_size,
            )?;
            // Each has a twin that the host can reach.
            bytes += 2 * size;
        }
        Error::check_limit("the device memory in bytes for the smallest slab", bytes, budget)
    }

    pub(crate) async fn execute(&self, call: &Call<'_>, wait: Wait) -> Result<Output> {
        if call.job.output().element_count() == 0 {
            return Output::zeroed(&call.job);
        }
        let (submitted, verdict) = watch(&self.device, || self.submit(call));
        verdict.wait().await?;
        let staging = submitted?;

        let mut output = Output::zeroed(&call.job)?;
        for (slot, buffer) in &staging.0 {
            let bytes = match (slot, &mut output.indices) {
                (Slot::Indices, Some(indices)) => bytemuck::cast_slice_mut(indices),
                _ => output.values.bytes_mut(),
            };
            self.map(&[buffer], wait).await?;
            bytes.copy_from_slice(&buffer.get_mapped_range(..).map_err(device_error)?[..bytes.len()]);
        }
        Ok(output)
    }

    /// Gives the buffers that the results are being copied to.
    fn submit(&self, call: &Call<'_>) -> Result<Temporaries> {
        let prepared = self.prepare(&call.job)?;
        let (mut storage, mut staging) = (Temporaries::default(), Temporaries::default());
        for &slot in Slot::ALL {
            let size = if slot == Slot::Scratch {
                Some(prepared.scratch_size())
            } else {
                call.job.buffer_size(slot)
            };
            let Some(size) = size.filter(|&size| size > 0) else { continue };
            let buffer =
                self.create_buffer(slot.name(), size, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)?;
            if let Some(bytes) = call.bytes(slot) {
                write_padded(&self.queue, &buffer, bytes);
            } else if slot != Slot::Scratch {
                staging
                    .0
                    .push((slot, self.create_buffer("readback", size, Usage::MAP_READ | Usage::COPY_DST)?));
            }
            storage.0.push((slot, buffer));
        }

        let bindings =
            storage.0.iter().fold(Bindings::new(), |bindings, (slot, buffer)| bindings.with(*slot, buffer));
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        prepared.bind(bindings)?.record(&mut encoder);
        for (slot, readback) in &staging.0 {
            let result = bindings.buffer(*slot).expect("each result has a storage buffer");
            encoder.copy_buffer_to_buffer(result, 0, readback, 0, None);
        }
        self.queue.submit([encoder.finish()]);
        Ok(staging)
    }
}

/// Queues copy whole words only.
fn write_padded(queue: &wgpu::Queue, buffer: &wgpu::Buffer, bytes: &[u8]) {
    let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
    queue.write_buffer(buffer, 0, words);
    if !rest.is_empty() {
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        queue.write_buffer(buffer, words.len() as u64, &last);
    }
}
