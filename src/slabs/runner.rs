//! Runs one slab on a back end, if it fits.

use crate::call::{Call, Wait};
use crate::engine::{Begun, Engine};
use crate::geometry::Pooling;
use crate::{DType, Error, Job, Output, Pool, Result, Slot, Tensor, TensorInfo, TensorView};

/// The most outputs whose running totals are kept at a time.
pub const MOST_TOTALS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub engine: &'a Engine,
    pub wait: Wait,
    /// The most bytes of a device's memory that a slab may hold, and the most in all of its tensors.
    pub memory_budget: u64,
    pub slab_size: u64,
}

impl<'a> Runner<'a> {
    /// How many running totals take no more room than a slab. Each is as large as eight `f32`s.
    pub fn most_totals(self) -> usize {
        let copy = |count| Job::forward(&Pool::max(1), &TensorInfo::new(DType::F32, [1, 1, 4 * count]));
        let mut counts = std::iter::successors(Some(MOST_TOTALS), |&count| (count > 1).then_some(count / 2));
        counts.find(|&count| copy(count).and_then(|job| self.check_fits(&job)).is_ok()).unwrap_or(0)
    }

    /// Gives `slab` on dense tensors, if that fits.
    pub fn admit(self, slab: Pooling) -> Result<Pooling> {
        let job = slab.dense().into();
        self.check_fits(&job).map(|()| job.into_pooling())
    }

    pub fn check_fits(self, slab: &Job) -> Result<()> {
        self.check_size(slab)?;
        self.engine.check_fits(slab, self.memory_budget)
    }

    pub fn check_size(self, slab: &Job) -> Result<()> {
        let bytes = Slot::ALL.iter().filter_map(|&slot| slab.buffer_size(slot)).sum::<u64>()
            + slab.kind.bytes_between();
        Error::check_limit("the size in bytes of the smallest slab", bytes, self.slab_size)
    }

    pub async fn run(self, call: &Call<'_>) -> Result<Output> {
        self.engine.begin(call, self.wait, self.memory_budget).await?.end(self.wait).await
    }

    pub async fn forward(self, slab: impl Into<Job>, input: TensorView<'_>) -> Result<Output> {
        self.begin(slab, input).await?.end(self.wait).await
    }

    pub async fn begin(self, slab: impl Into<Job>, input: TensorView<'_>) -> Result<Begun<'a>> {
        let (packed, mut copies) = (input.info().packed(), [None, None]);
        let weights = input.weights().map(|view| view.clone().with_info(view.info().unrepeated()));
        let views = [(Slot::Input, Some(&input)), (Slot::Weights, weights.as_ref())];
        let given =
            views.into_iter().zip(&mut copies).filter_map(|((slot, view), copy)| Some((slot, view?, copy)));
        let data = given.map(|(slot, view, copy)| Ok((slot, dense(view, copy)?))).collect::<Result<_>>()?;
        self.engine
            .begin(&Call { job: slab.into().with_input(&packed)?, data }, self.wait, self.memory_budget)
            .await
    }
}

/// The bytes of `view` itself if they are one run, and otherwise of a copy, kept in `copy`.
pub fn dense<'a>(view: &'a TensorView<'_>, copy: &'a mut Option<Tensor>) -> Result<&'a [u8]> {
    if view.info().is_one_run() {
        return Ok(view.trimmed().1);
    }
    Ok(copy.insert(view.to_tensor()?).as_bytes())
}
