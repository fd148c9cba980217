//! The front door: host data in, host data out.

use crate::call::{Call, OutputMut, Wait};
use crate::engine::Engine;
use crate::error::NO_COMPUTE_SHADERS;
#[cfg(feature = "_gpu")]
use crate::external::DEFAULT_MEMORY_BUDGET;
use crate::light::rarely_needed;
use crate::names::named_enum;
use crate::slabs::Runner;
#[cfg(feature = "_gpu")]
use crate::versions::Gpu;
use crate::{Element, Error, Job, Output, PeakLists, Peaks, Pool, Region, Result, Saved, Store, TensorView};

named_enum! {
    /// What a [`Pooler`] computes on.
    pub enum Backend for descriptor "backend" {
        /// WGSL kernels on a wgpu device, which may be a software driver.
        Gpu = "gpu",
        /// Vector code on the CPU, which needs no driver. It runs on the calling thread and rayon's.
        Cpu = "cpu",
        /// The definition in plain loops and `f64`, which is slow. The others are tested against it.
        Reference = "reference",
    }
}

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
    reason: &'static str,
}

const ASKED_FOR: &str = "it was asked for";

impl Pooler {
    /// Uses a real GPU if there is one, and otherwise the CPU back end, which is several times
    /// faster than a software driver. [`backend`](Self::backend) tells which, and
    /// [`reason`](Self::reason) why. A call that no GPU can run, such as one on `f64`, goes to the CPU.
    pub async fn new() -> Result<Self> {
        let gpu = Self::with_backend(Backend::Gpu).await;
        let reason = match &gpu {
            #[cfg(feature = "_gpu")]
            Ok(Self { engine: Engine::Gpu(gpu, _), .. }) if gpu.is_software() => {
                "the only GPU adapter is a software driver"
            }
            Ok(_) => return gpu.map(|pooler| Self { reason: "there is a real GPU", ..pooler }),
            Err(Error::NoAdapter { advice: NO_COMPUTE_SHADERS }) => "no GPU adapter has compute shaders",
            Err(Error::NoAdapter { .. }) => "there is no GPU adapter",
            Err(_) => "the GPU couldn't be opened",
        };
        Self::with_backend(Backend::Cpu).await.or(gpu).map(|pooler| Self { reason, ..pooler })
    }

    /// Uses this back end or fails. It never falls back to another.
    pub async fn with_backend(backend: Backend) -> Result<Self> {
        let engine = match backend {
            #[cfg(feature = "_gpu")]
            Backend::Gpu => Engine::Gpu(Gpu::open().await?, DEFAULT_MEMORY_BUDGET),
            #[cfg(not(feature = "_gpu"))]
            Backend::Gpu => {
                return Err(Error::NoAdapter { advice: "Turn on wgpu-pooling's `wgpu` feature." });
            }
            #[cfg(feature = "cpu")]
            Backend::Cpu => Engine::Cpu,
            #[cfg(not(feature = "cpu"))]
            Backend::Cpu => {
                return Err(Error::descriptor("backend", "cpu needs wgpu-pooling's `cpu` feature"));
            }
            Backend::Reference => Engine::Reference,
        };
        Ok(Self { engine, reason: ASKED_FOR })
    }

    #[doc(hidden)]
    pub fn with_external_runtime(runtime: impl crate::external::Runtime + 'static) -> Self {
        Self { engine: Engine::External(std::sync::Arc::new(runtime)), reason: ASKED_FOR }
    }

    /// Sets the most bytes of GPU buffers that one call holds at a time, those for transfers
    /// included. Larger tensors go through in slabs. The default is 1 GiB.
    #[must_use]
    #[cfg_attr(not(feature = "_gpu"), expect(unused_variables, reason = "only a device has a budget"))]
    pub fn with_memory_budget(self, bytes: u64) -> Self {
        #[cfg(feature = "_gpu")]
        if let Engine::Gpu(gpu, _) = self.engine {
            return Self { engine: Engine::Gpu(gpu, bytes), ..self };
        }
        self
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        match self.engine {
            #[cfg(feature = "_gpu")]
            Engine::Gpu(..) => Backend::Gpu,
            #[cfg(feature = "cpu")]
            Engine::Cpu => Backend::Cpu,
            Engine::Reference => Backend::Reference,
            Engine::External(_) => Backend::Gpu,
        }
    }

    /// Why it is that one, for people to read after "because".
    pub fn reason(&self) -> &str {
        self.reason
    }

    /// The device, for people to read. A software driver is named as one.
    pub fn device_name(&self) -> String {
        match &self.engine {
            #[cfg(feature = "_gpu")]
            Engine::Gpu(gpu, _) => gpu.device_name(),
            #[cfg(feature = "cpu")]
            Engine::Cpu => crate::cpu::device_name(),
            Engine::Reference => "the reference implementation".into(),
            Engine::External(_) => "the caller's device".into(),
        }
    }

    /// The device and its pipeline cache, if the back end is the GPU. A pooler that was made from
    /// another wgpu version's `GpuPooler` gives `None`, so keep a clone of that one.
    #[cfg(feature = "wgpu")]
    pub fn gpu(&self) -> Option<&crate::GpuPooler> {
        if let Engine::Gpu(Gpu::Wgpu31(gpu), _) = &self.engine { Some(gpu) } else { None }
    }

    /// The names of the kernels that this back end would run `job` with, for labels and logs.
    pub fn kernels(&self, job: &Job) -> Result<Vec<String>> {
        match self.engine_for(job)? {
            #[cfg(feature = "_gpu")]
            Engine::Gpu(gpu, _) => {
                Ok(crate::Program::new(job, gpu.target())?.dispatches().iter().map(|it| it.name()).collect())
            }
            #[cfg(feature = "cpu")]
            Engine::Cpu => Ok(vec![crate::CpuPrepared::new(job)?.kernel_name()]),
            Engine::Reference => job.refuse_textures("the reference").map(|()| Vec::new()),
            Engine::External(runtime) => runtime.kernels(job),
        }
    }

    /// Pools `input`.
    pub async fn run<'a>(&self, op: &Pool, input: impl Into<TensorView<'a>>) -> Result<Output> {
        self.execute(Call::forward(op, &input.into())?, Wait::Async).await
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

    /// Turns the gradient of the pooled output into the gradient of the input, for floats and any
    /// reduction but `median` and `mode`.
    pub async fn backward<'a>(
        &self,
        op: &Pool,
        gradient: impl Into<TensorView<'a>>,
        saved: Saved<'a>,
    ) -> Result<Output> {
        rarely_needed!(self.execute(Call::backward(op, &gradient.into(), &saved)?, Wait::Async).await)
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
        rarely_needed!(self.execute(Call::unpool(op, &values.into(), indices, shape)?, Wait::Async).await)
    }

    /// Lists the best local maxima or minima of `input`. Room is taken only for as many as it can have,
    /// so a limit of `u32::MAX` gives them all.
    pub async fn peaks<'a>(&self, peaks: &Peaks, input: impl Into<TensorView<'a>>) -> Result<PeakLists> {
        self.search(Call::peaks(peaks, &input.into())?, Wait::Async).await
    }

    /// Makes one [`Region`] of an output. `input` holds just the elements that [`Region::input`] names.
    pub async fn run_region<'a>(&self, region: &Region, input: impl Into<TensorView<'a>>) -> Result<Output> {
        rarely_needed!(self.execute(Call::of(region.job(), &input.into())?, Wait::Async).await)
    }

    /// Runs a forward `job` on tensors that needn't fit in memory. It goes through `store` in slabs
    /// whose input and output together have at most `slab_size` bytes, even if a window is larger.
    ///
    /// It runs a [`Job::peaks`] too, whose slabs must hold a window. The lists are written once, at the end.
    pub async fn stream<S: Store>(&self, job: &Job, slab_size: u64, store: &mut S) -> Result<(), S::Error> {
        Runner { engine: self.engine_for(job)?, wait: Wait::Async, slab_size }.stream(job, store).await
    }

    pub(crate) async fn execute(&self, call: Call<'_>, wait: Wait) -> Result<Output> {
        let mut output = Output::zeroed(&call.job)?;
        self.execute_into(&call, wait, output.as_mut()).await?;
        Ok(output)
    }

    async fn search(&self, call: Call<'_>, wait: Wait) -> Result<PeakLists> {
        let (job, search) = (call.job.clone(), call.job.search.expect("the call is a search"));
        Ok(PeakLists::new(&job, search, self.execute(call, wait).await?.values))
    }

    async fn execute_into(&self, call: &Call<'_>, wait: Wait, output: OutputMut<'_>) -> Result<()> {
        let engine = self.engine_for(&call.job)?;
        if engine.check_fits(&call.job).is_err() {
            let runner = Runner { engine, wait, slab_size: u64::MAX };
            return rarely_needed!(crate::slabs::execute(runner, call, output).await);
        }
        engine.execute_into(call, wait, output).await
    }

    /// Only a pooler that chose its own back end may leave it.
    fn engine_for(&self, job: &Job) -> Result<&Engine> {
        match self.engine.check_supports(job) {
            #[cfg(feature = "cpu")]
            Err(_) if self.reason != ASKED_FOR => Ok(&Engine::Cpu),
            checked => checked.map(|()| &self.engine),
        }
    }
}

#[cfg(not(target_family = "wasm"))]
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

    /// [`run_region`](Self::run_region), blocking.
    pub fn run_region_blocking<'a>(
        &self,
        region: &Region,
        input: impl Into<TensorView<'a>>,
    ) -> Result<Output> {
        pollster::block_on(self.execute(Call::of(region.job(), &input.into())?, Wait::Blocking))
    }

    /// [`stream`](Self::stream), blocking.
    pub fn stream_blocking<S: Store>(
        &self,
        job: &Job,
        slab_size: u64,
        store: &mut S,
    ) -> Result<(), S::Error> {
        pollster::block_on(
            Runner { engine: self.engine_for(job)?, wait: Wait::Blocking, slab_size }.stream(job, store),
        )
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

#[cfg(feature = "_gpu")]
impl Pooler {
    pub(crate) fn on(gpu: Gpu) -> Self {
        Self { engine: Engine::Gpu(gpu, DEFAULT_MEMORY_BUDGET), reason: ASKED_FOR }
    }
}
