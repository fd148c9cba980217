//! The front door: host data in, host data out.

use crate::call::Call;
use crate::gpu::Wait;
use crate::names::named_enum;
use crate::{GpuPooler, Output, Pool, Result, Saved, TensorView, reference};

named_enum! {
    /// What a [`Pooler`] computes on.
    pub enum Backend for "backend" {
        /// WGSL kernels on a wgpu device, which may be a software driver.
        Gpu = "gpu",
        /// The slow, plain [`reference`](crate::reference) implementation.
        Reference = "reference",
    }
}

/// Pools tensors in host memory. To keep them on the device, use a [`GpuPooler`].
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
pub struct Pooler(Engine);

#[derive(Clone, Debug)]
enum Engine {
    Gpu(GpuPooler),
    Reference,
}

impl Pooler {
    /// Uses the best device here. [`device_name`](Self::device_name) tells which.
    pub async fn new() -> Result<Self> {
        Self::with_backend(Backend::Gpu).await
    }

    /// Uses this back end or fails. It never falls back to another.
    pub async fn with_backend(backend: Backend) -> Result<Self> {
        match backend {
            Backend::Gpu => GpuPooler::new().await.map(Self::from),
            Backend::Reference => Ok(Self(Engine::Reference)),
        }
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        match self.0 {
            Engine::Gpu(_) => Backend::Gpu,
            Engine::Reference => Backend::Reference,
        }
    }

    /// The device, for people to read. A software driver is named as one.
    pub fn device_name(&self) -> String {
        let Some(gpu) = self.gpu() else { return "the reference implementation".into() };
        let info = gpu.device().adapter_info();
        let kind = if info.device_type == wgpu::DeviceType::Cpu { "software driver" } else { "GPU" };
        let parts = [kind, info.name.as_str(), info.backend.to_str(), info.driver_info.as_str()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// The device and its pipeline cache, if the back end is the GPU.
    pub fn gpu(&self) -> Option<&GpuPooler> {
        if let Engine::Gpu(gpu) = &self.0 { Some(gpu) } else { None }
    }

    /// Pools `input`.
    pub async fn run<'a>(&self, op: &Pool, input: impl Into<TensorView<'a>>) -> Result<Output> {
        self.execute(Call::forward(op, input.into())?, Wait::Async).await
    }

    /// Turns the gradient of the pooled output into the gradient of the input, for float `max`,
    /// `min`, `avg` and `sum`.
    pub async fn backward<'a>(
        &self,
        op: &Pool,
        gradient: impl Into<TensorView<'a>>,
        saved: Saved<'a>,
    ) -> Result<Output> {
        self.execute(Call::backward(op, gradient.into(), saved)?, Wait::Async).await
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
        self.execute(Call::unpool(op, values.into(), indices, shape)?, Wait::Async).await
    }

    async fn execute(&self, call: Call<'_>, wait: Wait) -> Result<Output> {
        match &self.0 {
            Engine::Gpu(gpu) => gpu.execute(&call, wait).await,
            Engine::Reference => reference::execute(&call),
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
        pollster::block_on(self.execute(Call::forward(op, input.into())?, Wait::Blocking))
    }

    /// [`backward`](Self::backward), blocking.
    pub fn backward_blocking<'a>(
        &self,
        op: &Pool,
        gradient: impl Into<TensorView<'a>>,
        saved: Saved<'a>,
    ) -> Result<Output> {
        pollster::block_on(self.execute(Call::backward(op, gradient.into(), saved)?, Wait::Blocking))
    }

    /// [`unpool`](Self::unpool), blocking.
    pub fn unpool_blocking<'a>(
        &self,
        op: &Pool,
        values: impl Into<TensorView<'a>>,
        indices: &'a [u32],
        shape: &[usize],
    ) -> Result<Output> {
        pollster::block_on(self.execute(Call::unpool(op, values.into(), indices, shape)?, Wait::Blocking))
    }
}

impl From<GpuPooler> for Pooler {
    fn from(gpu: GpuPooler) -> Self {
        Self(Engine::Gpu(gpu))
    }
}
