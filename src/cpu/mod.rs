//! The CPU back end: vector loops and threads, over the same jobs as the GPU's.

mod across;
mod area;
mod back;
mod borders;
mod chain;
mod chords;
mod difference;
mod direct;
mod down;
mod engine;
mod enough;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
mod estimate;
mod everyday;
mod extremes;
mod folding;
mod folds;
mod forward;
mod global;
mod grouped;
mod groups;
mod halving;
mod instructions;
mod ladder;
mod limits;
mod loops;
mod numbers;
mod order;
mod peaks;
mod powers;
mod reader;
mod reordered;
mod rois;
mod rolling;
mod rows;
mod segment;
mod sink;
mod slices;
mod tensors;
mod threads;
mod transpose;
mod vectors;
mod weights;
mod windows;

use std::fmt;

#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub(crate) use estimate::estimate;
pub use slices::Slices;

use crate::call::{Call, OutputMut};
use crate::geometry::{Kind, Pooling};
use crate::progress::{self, Watch};
use crate::{Error, Job, Progress, Result, Slot};
use engine::{Buffers, Engine};
use everyday::rarely;
use slices::Needs;

/// A job planned for the CPU, with all the working memory that it needs.
///
/// Running it allocates nothing but a few bytes to wake rayon's threads, and writes into the caller's slices. With the `threads` feature
/// a large job uses rayon's current pool, and gives the same bits for any number of threads. A chain's working memory
/// has the whole of what lies between its steps.
///
/// ```
/// use wgpu_pooling::{CpuPrepared, DType, Job, Pool, Slices, TensorInfo};
///
/// let job = Job::forward(&Pool::avg(2), &TensorInfo::new(DType::U8, [1, 1, 4]))?;
/// let mut prepared = CpuPrepared::new(&job)?;
/// let mut output = [0_u8; 2];
/// prepared.run(Slices::new().input(&[1_u8, 3, 10, 20]).output(&mut output))?;
/// assert_eq!(output, [2, 15]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
pub struct CpuPrepared {
    job: Job,
    needs: Needs,
    /// An empty tensor has none.
    engine: Option<Box<dyn Engine>>,
    progress: Option<Progress>,
}

impl CpuPrepared {
    /// Plans `job` and allocates its working memory.
    pub fn new(job: &Job) -> Result<Self> {
        job.refuse_textures("the CPU back end")?;
        instructions::check()?;
        let kind = job.in_one_section()?;
        for info in Slot::ALL.iter().filter_map(|&slot| kind.tensor(slot)) {
            let longest = info.shape().iter().max().map_or(0, |&size| size as u64);
            Error::check_limit("the length of an axis", longest, u32::MAX.into())?;
            Error::check_limit(
                "the number of elements in a tensor",
                info.element_count(),
                isize::MAX as u64,
            )?;
            Error::check_limit("the size in bytes of a tensor", info.buffer_size(), isize::MAX as u64)?;
        }
        let engine = (job.output().element_count() > 0).then(|| engine(kind)).transpose()?;
        Ok(Self { job: job.clone(), needs: Needs::of(kind), engine, progress: None })
    }

    /// Has each run tell `progress` how far it has come, which may stop it.
    #[must_use]
    pub fn with_progress(self, progress: Progress) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// The job, which tells the output's shape.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The loops that were chosen, for labels and logs.
    pub fn kernel_name(&self) -> String {
        self.engine.as_ref().map(|engine| engine.name()).unwrap_or_default()
    }

    /// Checks the slices and runs the job. Nothing outside an output view is changed.
    pub fn run(&mut self, slices: Slices<'_>) -> Result<()> {
        let buffers = slices.checked(&self.needs)?;
        progress::under(self.progress.as_ref().map(Watch::new), || {
            self.engine.iter_mut().zip([buffers]).for_each(|(engine, buffers)| engine.run(buffers));
            progress::check()
        })
    }
}

impl fmt::Debug for CpuPrepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CpuPrepared").field("job", &self.job).field("kernel", &self.kernel_name()).finish()
    }
}

fn engine(kind: &Kind) -> Result<Box<dyn Engine>> {
    match kind {
        Kind::Chain(chain) => Ok(Box::new(chain::InTurn::new(chain)?)),
        Kind::Search(search) => rarely(|| Ok(Box::new(peaks::Finder::new(search)?) as _)),
        Kind::Rois(job) => rarely(|| Ok(Box::new(rois::Boxes::new(job)?) as _)),
        Kind::Pooling(job) | Kind::Pyramid { first: job, .. } => match reordered::is_needed(job) {
            true => Ok(Box::new(reordered::Reordered::new(job, in_order)?)),
            false => in_order(job),
        },
    }
}

fn in_order(job: &Pooling) -> Result<Box<dyn Engine>> {
    let job = &borders::narrowed(job.clone().without_thin_axes())?;
    let plane_by_plane: fn(&Pooling) -> _ =
        if job.is_forward() { forward::engine } else { |job| rarely(|| back::engine(job)) };
    match grouped::group_size(job) {
        Some(group) => Ok(Box::new(grouped::Grouped::new(job, group, plane_by_plane)?)),
        None => plane_by_plane(job),
    }
}

pub(crate) fn device_name() -> String {
    let threads = threads::count();
    format!("CPU, {}, {threads} thread{}", instructions::name(), if threads == 1 { "" } else { "s" })
}

pub(crate) fn execute(call: &Call<'_>, output: OutputMut<'_>) -> Result<()> {
    if let Some(engine) = &mut CpuPrepared::new(&call.job)?.engine {
        let bytes = |slot| call.bytes(slot).unwrap_or_default();
        engine.run(Buffers {
            input: bytes(Slot::Input),
            weights: bytes(Slot::Weights),
            gradient: bytes(Slot::Gradient),
            boxes: bytes(Slot::Boxes),
            indices: call.bytes(Slot::Indices).map(bytemuck::cast_slice).unwrap_or_default(),
            output: Some(output.values),
            indices_out: output.indices,
        });
    }
    progress::check()
}
