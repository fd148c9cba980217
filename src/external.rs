//! What the command and the npm and Python packages need of the crate, besides its public API. It may
//! change in any release.
//!
//! Most of it is for host calls on a device that this crate doesn't drive, such as a page's own
//! `GPUDevice`. That gives the npm package the crate's rules and slabs without wgpu.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::task::Poll;

use serde_json::Value;

use crate::call::{Call, OutputMut};
use crate::descriptor::json::{FromObject, Object, read_key};
use crate::descriptor::values::Json;
pub use crate::descriptor::values::object;
use crate::plan::Plan;
use crate::plan::kernel::Kernel;
use crate::{Dispatch, Error, Job, Program, Quantization, Reduce, Result, Slot, Target, TensorInfo};

/// The most bytes of device memory that one host call holds, unless the caller says otherwise.
pub const DEFAULT_MEMORY_BUDGET: u64 = 1 << 30;

/// The CPU sorts or raises about this many taps in the time that it takes to open a GPU and compile a kernel.
const TAPS_WORTH_A_GPU: u64 = 1 << 29;

/// Runs the jobs of a [`Pooler`](crate::Pooler), each of which fits the device whole.
///
/// After each [`start`](Self::start), the call's future is pending once and wakes nobody. Its owner
/// polls it again when the results can be [`read`](Self::read), or drops it if the device failed.
// The planner is reached only through the provided methods, so that a program with no runtime doesn't link it.
pub trait Runtime: Send + Sync + RefUnwindSafe {
    /// What jobs are planned for.
    fn target(&self) -> &Target;

    /// The most bytes of the device's memory that one job may hold.
    fn memory_budget(&self) -> u64;

    /// Begins `job`, with the bytes of each slot that it reads.
    fn start(&self, job: &Job, data: &[(Slot, &[u8])]) -> Result<()>;

    /// Fills `into` with the first bytes of a slot that the job wrote.
    fn read(&self, slot: Slot, into: &mut [u8]);

    /// Fails with the reason if no GPU can run `job`.
    fn check_supports(&self, job: &Job) -> Result<()> {
        check_gpu_supports(job)
    }

    /// Fails with the reason if `job` has to be cut into slabs.
    fn check_fits(&self, job: &Job) -> Result<()> {
        check_fits(job, self.target(), self.memory_budget())
    }

    /// The names of the kernels that would run `job`.
    fn kernels(&self, job: &Job) -> Result<Vec<String>> {
        Ok(Program::new(job, self.target())?.dispatches().iter().map(|dispatch| dispatch.name()).collect())
    }
}

impl fmt::Debug for dyn Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Runtime")
    }
}

/// Dispatches with equal keys have equal WGSL, so a runtime needn't write it again.
#[derive(Debug, PartialEq, Eq)]
pub struct KernelKey(Kernel);

impl KernelKey {
    /// The key of this dispatch's shader.
    pub fn of(dispatch: &Dispatch) -> Self {
        Self(dispatch.0.kernel.clone())
    }
}

/// Reads a descriptor, a search or a framework's parameters from JSON that has been parsed already.
pub fn from_value<T: FromObject>(value: Value) -> Result<T> {
    T::from_object(&Object::of(value)?)
}

/// The same, of a tensor's quantisation.
pub fn read_quantization(value: &Value) -> Result<Quantization> {
    read_key("quantization", value)
}

/// The JSON that [`read_quantization`] reads.
pub fn write_quantization(quantization: Quantization) -> Value {
    quantization.write()
}

/// Fails with the reason if no GPU can run `job`, however it is cut.
pub fn check_gpu_supports(job: &Job) -> Result<()> {
    crate::plan::check_supported(job)
}

/// The CPU does most poolings faster than their data would reach a GPU. These are the ones that cost it much for each tap.
pub fn is_worth_a_gpu(job: &Job) -> bool {
    let is_costly = match job.op().get_reduce() {
        Reduce::Lp(_) => true,
        Reduce::Median | Reduce::Mode => job.input().dtype().size() > 1,
        _ => false,
    };
    let sides = job.window_at(&vec![0; job.input().shape().len() - 2]).unwrap_or_default();
    let taps =
        sides.iter().map(|side| side.taps.into()).fold(job.output().element_count(), u64::saturating_mul);
    is_costly && taps >= TAPS_WORTH_A_GPU && check_gpu_supports(job).is_ok()
}

/// A forward job on an input with the strides and the offset of `view`.
pub fn with_input(job: &Job, view: &TensorInfo) -> Result<Job> {
    job.with_input(view)
}

/// The taps along an axis of `size` with which a pyramid's level is pooled from the input itself.
pub fn level_window(factor: u32, level: u32, size: usize) -> u32 {
    factor.saturating_pow(level).min(size.max(1).try_into().unwrap_or(u32::MAX))
}

/// Whether a host call can take `job` whole, within the device's limits and the budget.
pub(crate) fn check_fits(job: &Job, target: &Target, budget: u64) -> Result<()> {
    let mut bytes = Plan::scratch_in_one_piece(job, target)?;
    for (slot, size) in Slot::ALL.iter().filter_map(|&slot| Some((slot, job.buffer_size(slot)?))) {
        let what = format_args!("the size in bytes of the {slot} buffer");
        Error::check_limit(what, size, target.max_buffer_size)?;
        // Uploading or reading back a buffer takes a second one of its size, which the host can map.
        bytes += 2 * size;
    }
    Error::check_limit("the device memory in bytes for the smallest slab", bytes, budget)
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
