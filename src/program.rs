//! A job as WGSL, bindings, uniform bytes and grids, for any WebGPU implementation to run.

use crate::plan::Plan;
use crate::plan::kernel::{Kernel, TextureAccess};
use crate::plan::place::Launch;
use crate::{Family, Job, Placement, Result, Slot, Target, TextureInfo, shader};

/// Everything needed to run a [`Job`] by hand, on another version of wgpu or on any other WebGPU.
/// It is there with the `wgpu` feature off.
///
/// Run the dispatches in order. For each, compile [`wgsl`](Dispatch::wgsl) with the entry point
/// `main`, and make bind group 0 from a buffer holding [`uniform`](Dispatch::uniform) at index 0
/// and the [`buffers`](Dispatch::buffers) and [`textures`](Dispatch::textures). What the shaders and
/// uniforms hold may change in any release.
///
/// ```
/// use wgpu_pooling::{DType, Job, Pool, Program, Slot, Target, TensorInfo};
///
/// let job = Job::forward(&Pool::max(2), &TensorInfo::new(DType::F32, [1, 3, 64, 64]))?;
/// let program = Program::new(&job, &Target::default())?;
/// let dispatch = &program.dispatches()[0];
/// assert!(dispatch.wgsl().contains("@compute"));
/// assert_eq!(dispatch.buffers()[0].slot, Slot::Input);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    dispatches: Vec<Dispatch>,
    scratch_size: u64,
}

impl Program {
    /// Plans `job` with each slot at the start of a buffer of its own, which has at least
    /// [`Job::buffer_size`] bytes.
    pub fn new(job: &Job, target: &Target) -> Result<Self> {
        let plan = Plan::new(job, target)?;
        Self::from_plan(&plan, &plan.separate_buffers())
    }

    /// Plans `job` with slots at offsets, or sharing buffers. The scratch has the same size
    /// wherever the slots are, and a buffer of its own if it is left out. Leaving out the output of a job with indices gives indices only.
    pub fn placed(job: &Job, target: &Target, placements: &[Placement]) -> Result<Self> {
        Self::from_plan(&Plan::new(job, target)?, placements)
    }

    pub(crate) fn from_plan(plan: &Plan, placements: &[Placement]) -> Result<Self> {
        Ok(Self {
            dispatches: plan.launches(placements)?.into_iter().map(Dispatch).collect(),
            scratch_size: plan.scratch_size,
        })
    }

    /// The dispatches, in order. An empty tensor has none.
    pub fn dispatches(&self) -> &[Dispatch] {
        &self.dispatches
    }

    /// The size in bytes of [`Slot::Scratch`], which is often 0. It needn't be cleared.
    pub fn scratch_size(&self) -> u64 {
        self.scratch_size
    }
}

/// One compute dispatch of a [`Program`].
#[derive(Clone, Debug)]
pub struct Dispatch(pub(crate) Launch);

impl Dispatch {
    /// The kernel's family.
    pub fn family(&self) -> Family {
        self.0.family
    }

    /// The kernel's name, for labels and logs. Different shaders may share one.
    pub fn name(&self) -> String {
        self.0.kernel.recipe.to_string()
    }

    /// Dispatches with equal keys have equal [`wgsl`](Self::wgsl), which takes far longer to write than a key.
    pub fn key(&self) -> KernelKey {
        KernelKey(self.0.kernel.clone())
    }

    /// The shader. Equal text means that a pipeline can be reused.
    pub fn wgsl(&self) -> String {
        shader::wgsl(&self.0.kernel)
    }

    /// The contents of the uniform buffer at binding 0.
    pub fn uniform(&self) -> &[u8] {
        &self.0.uniform
    }

    /// The storage buffers to bind.
    pub fn buffers(&self) -> Vec<BufferBinding> {
        (1..)
            .zip(self.0.ranges.iter().zip(&self.0.kernel.bindings))
            .map(|(index, ((slot, range), storage))| BufferBinding {
                index,
                slot: *slot,
                offset: range.start,
                size: range.end - range.start,
                writable: storage.writable,
            })
            .collect()
    }

    /// The textures to bind.
    pub fn textures(&self) -> Vec<TextureBinding> {
        let levels = self.0.kernel.texture_bindings().zip(&self.0.levels);
        levels
            .map(|((port, index, TextureAccess { format, .. }), level)| TextureBinding {
                index,
                slot: level.slot,
                mip_level: level.number,
                info: level
                    .info
                    .with_format(format.stored_as().filter(|_| port.is_written()).unwrap_or(format)),
                writable: port.is_written(),
            })
            .collect()
    }

    /// The number of workgroups along x, y and z.
    pub fn workgroups(&self) -> [u32; 3] {
        [self.0.workgroups, 1, 1]
    }

    /// An estimate of the dispatch's work, in units of what is safe to submit at once.
    ///
    /// Operating systems stop a GPU that spends too long on one submission. Keep the costs in one
    /// submission to a total of 1, which takes a slow GPU a fraction of that time.
    pub fn cost(&self) -> f64 {
        self.0.cost
    }
}

/// What a cache of shaders or pipelines is looked up by. See [`Dispatch::key`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelKey(Kernel);

/// A range of a buffer that a [`Dispatch`] binds as storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferBinding {
    /// The binding's index in group 0.
    pub index: u32,
    /// The slot whose buffer it is.
    pub slot: Slot,
    /// Its first byte, counted from the start of the buffer.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Whether the shader declares it `read_write`.
    pub writable: bool,
}

/// A view of one mip level that a [`Dispatch`] binds. It is 2D, a 2D array or 3D, as its `info` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureBinding {
    /// The binding's index in group 0.
    pub index: u32,
    /// The slot whose texture it is.
    pub slot: Slot,
    /// How many levels it is below the slot's. This is 0 except in a pyramid.
    pub mip_level: u32,
    /// The view's format and size. Of a depth format, only the depth aspect is viewed.
    pub info: TextureInfo,
    /// Whether it is a write-only storage texture. Otherwise it is sampled as its integers, or as an unfilterable float.
    pub writable: bool,
}
