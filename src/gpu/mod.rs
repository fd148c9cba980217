//! Plans on a wgpu device: the pipeline cache, binding, recording and transfers.
//!
//! It is compiled once for each version of wgpu. So every file here takes `wgpu` from its parent
//! module, and uses only what all of those versions have.

mod adapter;
mod bindings;
mod bound;
mod cache;
mod described;
mod mipmaps;
mod prepared;
mod receipt;
mod relay;
mod scopes;
mod spares;
mod textures;
mod transfer;
mod wait;

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

pub use bindings::{Bindings, Resource};
pub use bound::Bound;
pub use cache::CacheStats;
pub use described::Texture;
pub use prepared::Prepared;
pub(crate) use transfer::Submitted;

use super::{BLANK_TEXTURE, wgpu};
use crate::plan::Plan;
use crate::{DeviceClass, Dispatch, Error, Job, Placement, Program, Result, Target, TextureInfo};
use cache::PipelineCache;
use spares::Spares;

const DEFAULT_CACHE_CAPACITY: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// No adapter tells how many threads it runs at once. A card of its own has several times as many as a laptop's chip.
const DISCRETE_WIDTH: u32 = 1 << 17;

/// Pooling on a wgpu device, recorded into the caller's encoder on the caller's buffers.
///
/// It needs no features and no raised limits. Clones share one pipeline cache, and may be used
/// from several threads.
///
/// ```
/// use wgpu_pooling::{Bindings, DType, GpuPooler, Job, Pool, TensorInfo, wgpu};
///
/// # let opened = GpuPooler::new_blocking()?;
/// # let (device, queue) = (opened.device().clone(), opened.queue().clone());
/// let input = TensorInfo::new(DType::F32, [1, 3, 64, 64]);
/// let job = Job::forward(&Pool::max(2), &input)?;
/// # let [x, y] = [input.buffer_size(), job.output().buffer_size()].map(|size| {
/// #     let usage = wgpu::BufferUsages::STORAGE;
/// #     device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
/// # });
///
/// let gpu = GpuPooler::with_device(&device, &queue);
/// let prepared = gpu.prepare(&job)?; // Once for each shape.
/// let bound = prepared.bind(Bindings::new().input(&x).output(&y))?; // Once for each set of buffers.
///
/// let mut encoder = device.create_command_encoder(&Default::default());
/// bound.record(&mut encoder); // As often as you like.
/// queue.submit([encoder.finish()]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GpuPooler {
    device: wgpu::Device,
    queue: wgpu::Queue,
    target: Target,
    cache: Arc<PipelineCache>,
    spares: Arc<Spares>,
    relays: Arc<relay::Pipelines>,
    /// The first host call compiles it.
    receipt_pipeline: Arc<OnceLock<wgpu::ComputePipeline>>,
}

impl GpuPooler {
    /// Opens the best adapter here, at its full buffer limits. A software driver counts, and a GPU
    /// with no compute shaders doesn't.
    ///
    /// On native platforms, `WGPU_BACKEND`, `WGPU_POWER_PREF` and `WGPU_ADAPTER_NAME` narrow the choice.
    pub async fn new() -> Result<Self> {
        let (device, queue) = adapter::open_device().await?;
        Ok(Self::with_device(&device, &queue))
    }

    /// [`new`](Self::new), blocking.
    #[cfg(not(target_family = "wasm"))]
    pub fn new_blocking() -> Result<Self> {
        pollster::block_on(Self::new())
    }

    /// Uses the caller's device. No error handler or callback is set on it, and only a
    /// [`Pooler`](crate::Pooler) made from this one submits to the queue.
    pub fn with_device(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let kind = device.adapter_info().device_type;
        let target = match kind {
            wgpu::DeviceType::Cpu => Target::new(DeviceClass::Software),
            wgpu::DeviceType::DiscreteGpu => Target::new(DeviceClass::Hardware).with_width(DISCRETE_WIDTH),
            _ => Target::new(DeviceClass::Hardware),
        };
        let limits = device.limits();
        Self {
            device: device.clone(),
            queue: queue.clone(),
            target: Target { shares_memory: adapter::shares_memory(kind), ..target }
                .with_max_storage_buffer_binding_size(limits.max_storage_buffer_binding_size)
                .with_max_buffer_size(limits.max_buffer_size),
            cache: Arc::new(PipelineCache::new(DEFAULT_CACHE_CAPACITY)),
            spares: Arc::default(),
            relays: Arc::default(),
            receipt_pipeline: Arc::default(),
        }
    }

    /// Plans for `target` instead of for the device itself, within the device's limits.
    #[must_use]
    pub fn with_target(self, target: Target) -> Self {
        let limits = self.device.limits();
        let max_binding_size = target.max_binding_size.min(limits.max_storage_buffer_binding_size);
        let max_buffer_size = target.max_buffer_size.min(limits.max_buffer_size);
        let shares_memory = self.target.shares_memory;
        Self { target: Target { max_binding_size, max_buffer_size, shares_memory, ..target }, ..self }
    }

    /// Starts a new, empty cache that keeps this many pipelines, and drops the least recently used.
    /// The default is 256. Prepared jobs keep their own pipelines alive.
    #[must_use]
    pub fn with_cache_capacity(self, pipelines: NonZeroUsize) -> Self {
        Self { cache: Arc::new(PipelineCache::new(pipelines)), ..self }
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// Whether the device is a driver that runs shaders on the CPU.
    fn is_software(&self) -> bool {
        self.device.adapter_info().device_type == wgpu::DeviceType::Cpu
    }

    pub(crate) fn device_name(&self) -> String {
        let info = self.device.adapter_info();
        let kind = if self.is_software() { "software driver" } else { "GPU" };
        let parts = [kind, info.name.as_str(), info.backend.to_str(), info.driver_info.as_str()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// What jobs are planned for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// How the pipeline cache has fared so far.
    pub fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }

    /// Frees the buffers that host calls have left for later ones. Dropping the last clone does that too.
    pub fn free_buffers(&self) {
        self.spares.free();
    }

    /// Fails with the reason if `job` can't run on this device. Nothing is compiled.
    pub fn check(&self, job: &Job) -> Result<()> {
        self.plan(job, None).map(drop)
    }

    /// Plans `job` and compiles the kernels that the cache doesn't have.
    pub fn prepare(&self, job: &Job) -> Result<Prepared> {
        let (plan, program) = self.plan(job, None)?;
        Prepared::new(self.clone(), plan, program)
    }

    /// The same for slots that will share buffers, or lie at offsets in them. Binding them so then compiles nothing.
    ///
    /// ```
    /// use wgpu_pooling::{DType, GpuPooler, Job, Placement, Pool, Slot, TensorInfo};
    ///
    /// let job = Job::forward(&Pool::max(2), &TensorInfo::new(DType::F32, [1, 1, 16, 16]))?;
    /// let in_arena = |slot, offset| Placement::new(slot, 0, 4096).with_byte_offset(offset);
    /// let placements = [in_arena(Slot::Input, 0), in_arena(Slot::Output, 1024)];
    /// let prepared = GpuPooler::new_blocking()?.prepare_placed(&job, &placements)?;
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn prepare_placed(&self, job: &Job, placements: &[Placement]) -> Result<Prepared> {
        let (plan, program) = self.plan(job, Some(placements))?;
        Prepared::new(self.clone(), plan, program)
    }

    /// Compiles one kernel into the cache, unless it is there already.
    ///
    /// [`prepare`](Self::prepare) compiles all of a job's kernels in one call. To spread that over
    /// several frames or threads, or to time each kernel, first pass each dispatch of
    /// `Program::new(job, gpu.target())` to this.
    pub fn compile(&self, dispatch: &Dispatch) -> Result<()> {
        self.check_computes()?;
        self.cache.get(&self.device, &dispatch.0.kernel).map(drop)
    }

    /// A caller's own device may be on any adapter. One with no compute shaders has limits of 0.
    pub(crate) fn check_computes(&self) -> Result<()> {
        match self.device.limits().max_compute_invocations_per_workgroup {
            0 => Err(Error::device("it has no compute shaders, or was opened with limits that allow none")),
            _ => Ok(()),
        }
    }

    fn plan(&self, job: &Job, placements: Option<&[Placement]>) -> Result<(Plan, Program)> {
        self.check_computes()?;
        if job.input_texture().is_some_and(TextureInfo::is_external) {
            return Err(Error::tensor(
                "texture",
                "an external texture is for the npm package, or for a Program",
            ));
        }
        let stores_bgra = job.output_texture().is_some_and(|it| it.format.is_bgra());
        if stores_bgra && !self.device.features().contains(wgpu::Features::BGRA8UNORM_STORAGE) {
            let reason = "bgra8unorm can be written only on a device with the BGRA8UNORM_STORAGE feature";
            return Err(Error::tensor("format", reason));
        }
        let plan = Plan::new(job, &self.target)?;
        let program = Program::from_plan(&plan, placements.unwrap_or(&plan.separate_buffers()))?;
        let limits = self.device.limits();
        for dispatch in program.dispatches() {
            let launch = &dispatch.0;
            let group_limit =
                limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
            let needs = [
                ("the number of threads in a workgroup", launch.kernel.recipe.group_size, group_limit),
                ("the number of workgroups", launch.workgroups, limits.max_compute_workgroups_per_dimension),
                (
                    "the number of storage buffers",
                    launch.ranges.len() as u32,
                    limits.max_storage_buffers_per_shader_stage,
                ),
            ];
            for (what, needed, limit) in needs {
                Error::check_limit(what, needed.into(), limit.into())?;
            }
        }
        Ok((plan, program))
    }

    fn create_buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        Error::check_limit(
            format_args!("the size in bytes of the {label} buffer"),
            size,
            self.target.max_buffer_size,
        )?;
        Ok(self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        }))
    }
}
