//! From host data to host data: upload, run, read back.

use super::prepared::uniform_bytes;
use super::receipt::{Receipt, first_count};
use super::scopes::watch;
use super::spares::Loan;
use super::wgpu::{self, BufferUsages as Usage};
use super::{Bindings, GpuPooler};
use crate::call::{Call, OutputMut, Wait};
use crate::{Error, Result, Slot};

/// A call that is on its way, and the buffers that the host will read it from.
pub(crate) struct Submitted {
    loan: Loan,
    results: Vec<(Slot, wgpu::Buffer)>,
    receipt: wgpu::Buffer,
    first_count: u32,
    submissions: usize,
    last: Option<wgpu::SubmissionIndex>,
}

/// The buffers of a call that is being recorded, and the copies between the host's and the device's.
struct Transfers<'a> {
    gpu: &'a GpuPooler,
    loan: Loan,
    encoder: wgpu::CommandEncoder,
}

impl GpuPooler {
    /// Uploads and submits a call. The buffers that are kept from earlier ones stay within the `budget` with it.
    pub(crate) async fn begin(&self, call: &Call<'_>, budget: u64) -> Result<Submitted> {
        let (submitted, verdict) = watch(&self.device, || self.submit(call, budget));
        verdict.wait().await?;
        submitted
    }

    /// Waits for a call, and not for any that began after it.
    pub(crate) async fn end(
        &self,
        submitted: Submitted,
        wait: Wait,
        mut output: OutputMut<'_>,
    ) -> Result<()> {
        let Submitted { loan, results, receipt, first_count, submissions, last } = submitted;
        self.map(loan.mappable().cloned().collect(), last, wait).await?;
        let mut count = [0; size_of::<u32>()];
        read(&receipt, &mut count)?;
        Receipt::check(u32::from_le_bytes(count), first_count, submissions)?;
        for (slot, buffer) in &results {
            match (slot, &mut output.indices) {
                (Slot::Indices, Some(indices)) => read(buffer, bytemuck::cast_slice_mut(indices))?,
                _ => read(buffer, output.values)?,
            }
        }
        loan.give_back();
        Ok(())
    }

    fn submit(&self, call: &Call<'_>, budget: u64) -> Result<Submitted> {
        let prepared = self.prepare(&call.job)?;
        let new_encoder = || self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let mut transfers = Transfers { gpu: self, loan: Loan::new(self, budget), encoder: new_encoder() };
        let (is_shared, mut buffers) = (self.target.shares_memory && self.maps_storage(), Vec::new());
        for &slot in Slot::ALL {
            let size = match slot {
                Slot::Scratch => Some(prepared.scratch_size()),
                _ => call.job.buffer_size(slot),
            };
            let Some(size) = size.filter(|&size| size > 0) else { continue };
            let buffer = match (call.bytes(slot), slot) {
                (Some(bytes), _) if is_shared => transfers.filled(slot.name(), size, Usage::STORAGE, bytes),
                (Some(bytes), _) => transfers.upload(slot.name(), size, Usage::STORAGE, bytes),
                (None, Slot::Scratch) => transfers.take(slot.name(), size, Usage::STORAGE),
                (None, _) if is_shared => transfers.take(slot.name(), size, Usage::STORAGE | Usage::MAP_READ),
                (None, _) => transfers.take(slot.name(), size, Usage::STORAGE | Usage::COPY_SRC),
            };
            buffers.push((slot, buffer?));
        }
        let bindings = buffers.iter().fold(Bindings::new(), |all, (slot, buffer)| all.with(*slot, buffer));
        let bound = prepared.bind_with(bindings, |dispatches| {
            let bytes = uniform_bytes(dispatches);
            transfers.upload("uniforms", bytes.len() as u64, Usage::UNIFORM, &bytes)
        })?;
        let first_count = first_count();
        let count =
            transfers.upload("receipt", 4, Usage::STORAGE | Usage::COPY_SRC, &first_count.to_le_bytes())?;
        let (pieces, receipt) = (bound.split(), Receipt::new(self, &count)?);

        for (number, piece) in pieces.iter().enumerate() {
            if number > 0 {
                self.queue.submit([std::mem::replace(&mut transfers.encoder, new_encoder()).finish()]);
            }
            let mut pass = transfers.encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
            piece.record_in_pass(&mut pass);
            receipt.record(&mut pass);
        }

        let results =
            buffers.iter().filter(|(slot, _)| *slot != Slot::Scratch && call.job.kind.writes(*slot));
        let results =
            results.map(|(slot, buffer)| Ok((*slot, transfers.download(buffer)?))).collect::<Result<_>>()?;
        // The count is copied last, so that it vouches for the copies before it.
        let receipt = transfers.download(&count)?;
        #[allow(clippy::useless_conversion, reason = "only wgpu 31 gives an option")]
        let last = self.queue.submit([transfers.encoder.finish()]).into();
        Ok(Submitted { loan: transfers.loan, results, receipt, first_count, submissions: pieces.len(), last })
    }

    fn maps_storage(&self) -> bool {
        self.device.features().contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS)
    }
}

impl Transfers<'_> {
    fn take(&mut self, label: &str, size: u64, usage: Usage) -> Result<wgpu::Buffer> {
        self.loan.take(self.gpu, label, size, usage)
    }

    /// A buffer that the host has written `bytes` to the start of.
    fn filled(&mut self, label: &str, size: u64, usage: Usage, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let buffer = self.take(label, size, usage | Usage::MAP_WRITE)?;
        buffer.get_mapped_range_mut(..).map_err(Error::device)?.slice(..bytes.len()).copy_from_slice(bytes);
        buffer.unmap();
        Ok(buffer)
    }

    /// The same in the device's own memory.
    fn upload(&mut self, label: &str, size: u64, usage: Usage, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let buffer = self.take(label, size, usage | Usage::COPY_DST)?;
        let source = self.filled("upload", size, Usage::COPY_SRC, bytes)?;
        self.encoder.copy_buffer_to_buffer(&source, 0, &buffer, 0, None);
        Ok(buffer)
    }

    /// A buffer from which the host can read what is in this one.
    fn download(&mut self, buffer: &wgpu::Buffer) -> Result<wgpu::Buffer> {
        if buffer.usage().contains(Usage::MAP_READ) {
            return Ok(buffer.clone());
        }
        let copy = self.take("readback", buffer.size(), Usage::MAP_READ | Usage::COPY_DST)?;
        self.encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
        Ok(copy)
    }
}

/// Fills `bytes` from the start of a mapped buffer.
fn read(buffer: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
    bytes.copy_from_slice(&buffer.get_mapped_range(..).map_err(Error::device)?[..bytes.len()]);
    Ok(())
}
