//! Waiting for the device, with its loss as an error.

use futures_channel::oneshot;

use super::scopes::watch;
use super::{GpuPooler, wgpu};
use crate::call::Wait;
use crate::{Error, Result};

impl GpuPooler {
    /// Blocks until all the work that has been submitted to the queue has ended, and runs wgpu's
    /// callbacks for it.
    ///
    /// Use it in place of wgpu's `Device::poll`, which panics when the device is lost. This gives
    /// [`Error::Device`](crate::Error::Device) instead.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait_blocking(&self) -> Result<()> {
        // A loss that wgpu has met already, as in a submission, shows only when a buffer is mapped.
        let probe = super::scopes::checked(&self.device, || {
            self.create_buffer("probe", 4, wgpu::BufferUsages::MAP_READ)
        })?;
        pollster::block_on(self.map(vec![probe], None, Wait::Blocking))
    }

    /// Maps `buffers` as their usages allow, once the submission that is their `last` has ended, or else all of them.
    #[cfg_attr(target_family = "wasm", expect(unused_variables, reason = "a browser polls for us"))]
    pub(super) async fn map(
        &self,
        buffers: Vec<wgpu::Buffer>,
        last: Option<wgpu::SubmissionIndex>,
        wait: Wait,
    ) -> Result<()> {
        let request = |buffer: &wgpu::Buffer| {
            let (sender, answer) = oneshot::channel();
            let is_read = buffer.usage().contains(wgpu::BufferUsages::MAP_READ);
            let mode = if is_read { wgpu::MapMode::Read } else { wgpu::MapMode::Write };
            buffer.map_async(mode, .., |result| drop(sender.send(result)));
            answer
        };
        let (answers, verdict) = watch(&self.device, || buffers.iter().map(request).collect::<Vec<_>>());
        verdict.wait().await?;
        #[cfg(not(target_family = "wasm"))]
        match wait {
            Wait::Async => {
                let (device, (sender, polled)) = (self.device.clone(), oneshot::channel());
                std::thread::Builder::new()
                    .spawn(move || sender.send(poll(&device, last)))
                    .map_err(Error::device)?;
                polled.await.map_err(Error::device)??;
            }
            Wait::Blocking => poll(&self.device, last)?,
        }
        for answer in answers {
            let mapped = answer.await.map_err(Error::device)?;
            mapped.map_err(|_| {
                Error::device("a buffer couldn't be read back, so the device is probably lost")
            })?;
        }
        Ok(())
    }
}

/// wgpu has no way to wait that reports a driver's error other than by panicking. It holds no lock
/// by then, so the panic is safe to catch.
#[cfg(not(target_family = "wasm"))]
fn poll(device: &wgpu::Device, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    let until = wgpu::PollType::Wait { submission_index, timeout: None };
    let panic = match catch_unwind(AssertUnwindSafe(|| device.poll(until))) {
        Ok(polled) => return polled.map(drop).map_err(Error::device),
        Err(panic) => panic,
    };
    match panic.downcast_ref::<String>().filter(|message| message.starts_with("Error in Device::poll")) {
        // The message ends with the driver's own reason.
        Some(message) => {
            let cause = message.trim_end().lines().last().unwrap_or_default().trim();
            Err(Error::device(format_args!("it was lost while its work was awaited ({cause})")))
        }
        // Polling also runs the callbacks of the device's owner, whose panics are their own.
        None => resume_unwind(panic),
    }
}
