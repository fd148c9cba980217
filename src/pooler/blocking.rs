//! The twins of the pooler's calls, for programs with no executor. The calling thread waits for the device.

use super::{Backend, Pooler};
use crate::call::{Call, OutputMut, Wait};
use crate::{
    Element, Job, Output, PeakLists, Peaks, Pool, Pyramid, Region, Result, Rois, Saved, Store, Tensor,
    TensorView,
};

impl Pooler {
    /// [`new`](Self::new), blocking.
    pub fn new_blocking() -> Result<Self> {
        pollster::block_on(Self::new())
    }

    /// [`with_backend`](Self::with_backend), blocking.
    pub fn with_backend_blocking(backend: Backend) -> Result<Self> {
        pollster::block_on(Self::with_backend(backend))
    }

    /// [`run`](Self::run), blocking.
    pub fn run_blocking<'a>(&self, op: &Pool, input: impl Into<TensorView<'a>>) -> Result<Output> {
        pollster::block_on(self.execute(Call::forward(op, &input.into())?, Wait::Blocking))
    }

    /// [`run_chain`](Self::run_chain), blocking.
    pub fn run_chain_blocking<'a>(&self, ops: &[Pool], input: impl Into<TensorView<'a>>) -> Result<Output> {
        pollster::block_on(self.execute(Call::chain(ops, &input.into())?, Wait::Blocking))
    }

    /// [`run_into`](Self::run_into), blocking.
    pub fn run_into_blocking<'a, T: Element>(
        &self,
        op: &Pool,
        input: impl Into<TensorView<'a>>,
        values: &mut [T],
        indices: Option<&mut [u32]>,
    ) -> Result<()> {
        let input = input.into();
        let call = Call::forward(op, &input)?;
        let output = OutputMut::checked(&call.job, values, indices)?;
        pollster::block_on(self.execute_into(&call, Wait::Blocking, output))
    }

    /// [`peaks`](Self::peaks), blocking.
    pub fn peaks_blocking<'a>(&self, peaks: &Peaks, input: impl Into<TensorView<'a>>) -> Result<PeakLists> {
        pollster::block_on(self.search(Call::peaks(peaks, &input.into())?, Wait::Blocking))
    }

    /// [`rois`](Self::rois), blocking.
    pub fn rois_blocking<'a>(
        &self,
        rois: &Rois,
        features: impl Into<TensorView<'a>>,
        boxes: impl Into<TensorView<'a>>,
        batch_indices: Option<TensorView<'a>>,
    ) -> Result<Tensor> {
        pollster::block_on(self.pool_boxes(
            rois,
            features.into(),
            boxes.into(),
            batch_indices,
            Wait::Blocking,
        ))
    }

    /// [`pyramid`](Self::pyramid), blocking.
    pub fn pyramid_blocking<'a>(
        &self,
        pyramid: &Pyramid,
        input: impl Into<TensorView<'a>>,
    ) -> Result<Vec<Tensor>> {
        pollster::block_on(self.levels(pyramid, input.into(), Wait::Blocking))
    }

    /// [`run_region`](Self::run_region), blocking.
    pub fn run_region_blocking<'a>(
        &self,
        region: &Region,
        input: impl Into<TensorView<'a>>,
    ) -> Result<Output> {
        pollster::block_on(self.execute(Call::of(region.job().clone(), &input.into())?, Wait::Blocking))
    }

    /// [`stream`](Self::stream), blocking.
    pub fn stream_blocking<S: Store>(
        &self,
        job: &Job,
        slab_size: u64,
        store: &mut S,
    ) -> Result<(), S::Error> {
        pollster::block_on(self.stream_slabs(job, slab_size, store, Wait::Blocking))
    }

    /// [`backward`](Self::backward), blocking.
    pub fn backward_blocking<'a>(
        &self,
        op: &Pool,
        gradient: impl Into<TensorView<'a>>,
        saved: Saved<'a>,
    ) -> Result<Output> {
        pollster::block_on(self.execute(Call::backward(op, &gradient.into(), &saved)?, Wait::Blocking))
    }

    /// [`unpool`](Self::unpool), blocking.
    pub fn unpool_blocking<'a>(
        &self,
        op: &Pool,
        values: impl Into<TensorView<'a>>,
        indices: &'a [u32],
        shape: &[usize],
    ) -> Result<Output> {
        pollster::block_on(self.execute(Call::unpool(op, &values.into(), indices, shape)?, Wait::Blocking))
    }
}
