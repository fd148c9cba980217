//! The front door: host data in, host data out.

#[cfg(not(target_family = "wasm"))]
mod blocking;
mod choice;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
mod estimate;
mod pictures;
mod rois;

use crate::call::{Call, OutputMut, Wait};
use crate::engine::{Backend, Engine};
use crate::progress::{self, Progress};
use crate::slabs::{self, Runner};
use crate::{
    Element, Job, Output, PeakLists, Peaks, Pool, Pyramid, Region, Result, Saved, Store, Tensor, TensorView,
};
use choice::Choice;

/// Pools tensors in host memory. To keep them on the device, use a
/// [`GpuPooler`](crate::GpuPooler).
///
/// Every call is `async`, and has a `_blocking` twin outside the browser. Clones share one device
/// and one pipeline cache, and may be used from several threads.
///
/// ```
/// use wgpu_pooling::{Pool, Pooler, TensorView};
///
/// # pollster::block_on(async {
/// let pooler = Pooler::new().await?;
/// let pixels: [u8; 8] = [1, 9, 2, 4, 5, 3, 8, 6];
/// let pooled = pooler.run(&Pool::max(2), TensorView::new(&pixels, [1, 1, 2, 4])?).await?;
/// assert_eq!(pooled.values.as_slice::<u8>()?, [9, 8]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// # }).unwrap();
/// ```
#[derive(Clone, Debug)]
pub struct Pooler {
    engine: Engine,
    choice: Choice,
    memory_budget: u64,
    progress: Option<Progress>,
}

impl Pooler {
    /// Sets the most bytes of GPU buffers that one call holds at a time, those for transfers
    /// included. Larger tensors go through in slabs. The default is 1 GiB.
    ///
    /// A call leaves its buffers for later ones, within the same budget.
    #[must_use]
    pub fn with_memory_budget(self, bytes: u64) -> Self {
        Self { memory_budget: bytes, ..self }
    }

    /// Has its calls tell `progress` how far they have come, which may stop them. Each level of a pyramid is a call.
    #[must_use]
    pub fn with_progress(self, progress: Progress) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Frees the GPU buffers that calls have left for later ones. Dropping the last clone does that too.
    pub fn free_buffers(&self) {
        #[cfg(feature = "_gpu")]
        if let Engine::Gpu(gpu) = &self.engine {
            gpu.free_buffers();
        }
        self.opened().inspect(|pooler| pooler.free_buffers());
    }

    /// The back end in use. [`for_job`](Self::for_job) tells whether a job would leave it.
    pub fn backend(&self) -> Backend {
        self.engine.backend()
    }

    /// The device, for people to read. A software driver is named as one.
    pub fn device_name(&self) -> String {
        self.engine.device_name()
    }

    /// The device and its pipeline cache, if the back end is the GPU. A pooler that was made from
    /// another wgpu version's `GpuPooler` gives `None`, so keep a clone of that one.
    #[cfg(feature = "wgpu")]
    pub fn gpu(&self) -> Option<&crate::GpuPooler> {
        if let Engine::Gpu(crate::versions::Gpu::Wgpu31(gpu)) = &self.engine { Some(gpu) } else { None }
    }

    /// The names of the kernels that this back end would run `job` with, for labels and logs.
    pub fn kernels(&self, job: &Job) -> Result<Vec<String>> {
        self.for_job(job)?.engine.kernels(job)
    }

    /// Pools `input`.
    pub async fn run<'a>(&self, op: &Pool, input: impl Into<TensorView<'a>>) -> Result<Output> {
        self.execute(Call::forward(op, &input.into())?, Wait::Async).await
    }

    /// Pools `input` by each of `ops` in turn, as a [`Job::chain`]. What lies between them stays on the device, and of
    /// a large tensor only a slab of it is held at a time.
    pub async fn run_chain<'a>(&self, ops: &[Pool], input: impl Into<TensorView<'a>>) -> Result<Output> {
        self.execute(Call::chain(ops, &input.into())?, Wait::Async).await
    }

    /// Pools `input` into the caller's own slices, so that no result is allocated.
    ///
    /// `values` must be of the output's type, and have exactly as many elements as
    /// [`Pool::output_shape`] says. `indices` has as many, and is given only if `op` has indices.
    /// If the device fails, part of either may have been written.
    ///
    /// ```
    /// use wgpu_pooling::{Pool, Pooler, TensorView};
    ///
    /// # pollster::block_on(async {
    /// let (input, mut values) = (TensorView::new(&[1.0_f32, 5.0, 3.0, 2.0], [1, 1, 4])?, [0.0_f32; 2]);
    /// Pooler::new().await?.run_into(&Pool::max(2), input, &mut values, None).await?;
    /// assert_eq!(values, [5.0, 3.0]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// # }).unwrap();
    /// ```
    pub async fn run_into<'a, T: Element>(
        &self,
        op: &Pool,
        input: impl Into<TensorView<'a>>,
        values: &mut [T],
        indices: Option<&mut [u32]>,
    ) -> Result<()> {
        let input = input.into();
        let call = Call::forward(op, &input)?;
        self.execute_into(&call, Wait::Async, OutputMut::checked(&call.job, values, indices)?).await
    }

    /// Turns the gradient of the pooled output into the gradient of the input, for floats and the
    /// reductions that take a maximum, a minimum, a sum or a norm.
    pub async fn backward<'a>(
        &self,
        op: &Pool,
        gradient: impl Into<TensorView<'a>>,
        saved: Saved<'a>,
    ) -> Result<Output> {
        self.execute(Call::backward(op, &gradient.into(), &saved)?, Wait::Async).await
    }

    /// Writes each value at its index into zeros of `shape`, the shape that was pooled. An index
    /// outside its own window is ignored, and of two values for one place the later stays.
    pub async fn unpool<'a>(
        &self,
        op: &Pool,
        values: impl Into<TensorView<'a>>,
        indices: &'a [u32],
        shape: &[usize],
    ) -> Result<Output> {
        self.execute(Call::unpool(op, &values.into(), indices, shape)?, Wait::Async).await
    }

    /// Lists the best local maxima or minima of `input`. Room is taken only for as many as it can have,
    /// so a limit of `u32::MAX` gives them all.
    pub async fn peaks<'a>(&self, peaks: &Peaks, input: impl Into<TensorView<'a>>) -> Result<PeakLists> {
        self.search(Call::peaks(peaks, &input.into())?, Wait::Async).await
    }

    /// Makes each level of an array's [`Pyramid`], largest first.
    pub async fn pyramid<'a>(
        &self,
        pyramid: &Pyramid,
        input: impl Into<TensorView<'a>>,
    ) -> Result<Vec<Tensor>> {
        self.levels(pyramid, input.into(), Wait::Async).await
    }

    /// Makes one [`Region`] of an output. `input` holds just the elements that [`Region::input`] names.
    pub async fn run_region<'a>(&self, region: &Region, input: impl Into<TensorView<'a>>) -> Result<Output> {
        self.execute(Call::of(region.job().clone(), &input.into())?, Wait::Async).await
    }

    /// Runs a forward `job` on tensors that needn't fit in memory. It goes through `store` in slabs
    /// whose input and output together have at most `slab_size` bytes, even if a window is larger.
    ///
    /// It runs a [`Job::peaks`] too, whose slabs must hold a window. The lists are written once, at the end.
    pub async fn stream<S: Store>(&self, job: &Job, slab_size: u64, store: &mut S) -> Result<(), S::Error> {
        self.stream_slabs(job, slab_size, store, Wait::Async).await
    }

    async fn stream_slabs<S: Store>(
        &self,
        job: &Job,
        slab_size: u64,
        store: &mut S,
        wait: Wait,
    ) -> Result<(), S::Error> {
        let pooler = self.for_job(job)?;
        progress::watched(self.progress.as_ref(), slabs::stream(pooler.runner(slab_size, wait), job, store))
            .await
    }

    pub(crate) async fn execute(&self, call: Call<'_>, wait: Wait) -> Result<Output> {
        let mut output = Output::zeroed(&call.job)?;
        self.execute_into(&call, wait, output.as_mut()).await?;
        Ok(output)
    }

    async fn search(&self, call: Call<'_>, wait: Wait) -> Result<PeakLists> {
        let job = call.job.clone();
        PeakLists::new(&job, self.execute(call, wait).await?.values)
    }

    async fn levels(&self, pyramid: &Pyramid, input: TensorView<'_>, wait: Wait) -> Result<Vec<Tensor>> {
        let mut levels = Vec::new();
        // The levels are all the same once they have come to one element.
        for same in pyramid.jobs(input.info())?.chunk_by(Job::eq) {
            let level = self.execute(Call::of(same[0].clone(), &input)?, wait).await?.values;
            levels.resize(levels.len() + same.len(), level);
        }
        Ok(levels)
    }

    async fn execute_into(&self, call: &Call<'_>, wait: Wait, output: OutputMut<'_>) -> Result<()> {
        let pooler = self.for_job(&call.job)?;
        let work = async {
            match pooler.engine.check_fits(&call.job, pooler.memory_budget) {
                Ok(()) => pooler.engine.execute(call, wait, pooler.memory_budget, output).await,
                Err(_) => slabs::execute(pooler.runner(u64::MAX, wait), call, output).await,
            }
        };
        progress::watched(self.progress.as_ref(), work).await
    }

    fn runner(&self, slab_size: u64, wait: Wait) -> Runner<'_> {
        Runner { engine: &self.engine, wait, memory_budget: self.memory_budget, slab_size }
    }
}
