//! Compiled kernels, by key.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lru::LruCache;

use super::scopes::checked;
use super::textures::view_dimension;
use super::wgpu;
use crate::plan::kernel::Kernel;
use crate::tensor::{Coding, Form};
use crate::{Result, shader};

/// How a [`GpuPooler`](super::GpuPooler)'s pipeline cache has fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// How many times a kernel was already there.
    pub hits: u64,
    /// How many kernels were compiled.
    pub misses: u64,
    /// How many are kept now.
    pub pipelines: usize,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
}

#[derive(Debug)]
pub struct PipelineCache(Mutex<State>);

#[derive(Debug)]
struct State {
    // An entry is filled outside the lock: threads wait only for the kernel that they need.
    entries: LruCache<Kernel, Arc<OnceLock<Result<Pipeline>>>>,
    stats: CacheStats,
}

impl PipelineCache {
    pub fn new(capacity: NonZeroUsize) -> Self {
        Self(Mutex::new(State { entries: LruCache::sparse(capacity), stats: CacheStats::default() }))
    }

    pub fn get(&self, device: &wgpu::Device, kernel: &Kernel) -> Result<Pipeline> {
        let entry = {
            let State { entries, stats } = &mut *self.lock();
            *(if entries.contains(kernel) { &mut stats.hits } else { &mut stats.misses }) += 1;
            entries.get_or_insert_ref(kernel, Arc::default).clone()
        };
        let result = entry.get_or_init(|| checked(device, || Ok(compile(device, kernel)))).clone();
        if result.is_err() {
            // The device may only have been short of memory.
            self.lock().entries.pop(kernel);
        }
        result
    }

    pub fn stats(&self) -> CacheStats {
        let state = self.lock();
        CacheStats { pipelines: state.entries.len(), ..state.stats }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn compile(device: &wgpu::Device, kernel: &Kernel) -> Pipeline {
    let name = kernel.recipe.to_string();
    let label = Some(name.as_str());
    let storage = kernel
        .bindings
        .iter()
        .map(|storage| wgpu::BufferBindingType::Storage { read_only: !storage.writable });
    let buffers = [wgpu::BufferBindingType::Uniform]
        .into_iter()
        .chain(storage)
        .map(|ty| wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None });
    let textures = kernel.texture_bindings().map(|(port, index, access)| {
        let view_dimension = view_dimension(access.form);
        let ty = match access.format.stored_as().filter(|_| port.is_written()) {
            Some(stored) => {
                let access = wgpu::StorageTextureAccess::WriteOnly;
                wgpu::BindingType::StorageTexture { access, format: stored.into(), view_dimension }
            }
            // Depth textures are bound as unfilterable floats too, because GL can't load from them
            // when they are bound as depth.
            None => {
                let sample_type = match access.format.coding() {
                    Coding::Integer { signed: true } => wgpu::TextureSampleType::Sint,
                    Coding::Integer { signed: false } => wgpu::TextureSampleType::Uint,
                    _ => wgpu::TextureSampleType::Float { filterable: false },
                };
                wgpu::BindingType::Texture {
                    sample_type,
                    view_dimension,
                    multisampled: access.form == Form::Multisampled,
                }
            }
        };
        (index, ty)
    });
    let entries: Vec<_> = (0..)
        .zip(buffers)
        .chain(textures)
        .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        })
        .collect();
    let layout =
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
    let source = wgpu::ShaderSource::Wgsl(shader::wgsl(kernel).into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        })),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
        entry_point: Some("main"),
        // Every kernel writes workgroup memory before it reads it.
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[],
            zero_initialize_workgroup_memory: false,
        },
        cache: None,
    });
    Pipeline { pipeline, layout }
}
