//! Host calls on a device that this crate doesn't drive.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::task::Poll;

use crate::call::{Call, OutputMut};
use crate::{Job, Result, Slot, Target};

/// A WebGPU implementation of the caller's own, behind a [`Pooler`](crate::Pooler::with_runtime). The pooler checks
/// each call and cuts it into jobs that fit the device whole. The runtime runs their [`Program`](crate::Program)s.
///
/// After each [`start`](Self::start), the call's future is pending once and wakes nobody. Its owner polls it again
/// when the results can be [`read`](Self::read), or drops it if the device failed.
pub trait Runtime: Send + Sync + RefUnwindSafe {
    /// What jobs are planned for.
    fn target(&self) -> &Target;

    /// Begins `job`, with the bytes of each slot that it reads.
    fn start(&self, job: &Job, data: &[(Slot, &[u8])]) -> Result<()>;

    /// Fills `into` with the first bytes of a slot that the job wrote.
    fn read(&self, slot: Slot, into: &mut [u8]);
}

impl fmt::Debug for dyn Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("target", self.target()).finish_non_exhaustive()
    }
}

pub(crate) async fn execute(runtime: &dyn Runtime, call: &Call<'_>, output: OutputMut<'_>) -> Result<()> {
    runtime.start(&call.job, &call.data)?;
    let mut turn = Poll::Pending;
    std::future::poll_fn(|_| std::mem::replace(&mut turn, Poll::Ready(()))).await;

    runtime.read(Slot::Output, output.values);
    if let Some(indices) = output.indices {
        runtime.read(Slot::Indices, bytemuck::cast_slice_mut(indices));
    }
    Ok(())
}
