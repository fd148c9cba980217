//! `bench --pyramid`: every level of a full HD frame, beside a copy of the frame.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use wgpu_pooling::wgpu::{self, TextureUsages, util::DeviceExt};
use wgpu_pooling::{Bindings, GpuPooler, Job, Reduce, Resource, TexelFormat, TextureInfo};

use super::gpu::Device;
use super::timing::{self, Contest};

const ROWS: [(TexelFormat, Reduce); 5] = [
    (TexelFormat::R32Float, Reduce::Max),
    (TexelFormat::R32Float, Reduce::Min),
    (TexelFormat::R32Float, Reduce::Avg),
    (TexelFormat::Rgba8Unorm, Reduce::Avg),
    (TexelFormat::Rgba16Float, Reduce::Avg),
];

pub fn run(gpu: &GpuPooler, time: Duration) -> Result<()> {
    let device = Device::new(gpu.clone());
    writeln!(stdout(), "{:<28} {:>8} {:>8} {:>6}  first kernel", "pyramid", "ms", "copy ms", "ratio")?;
    for (format, reduce) in ROWS {
        let base = TextureInfo::new(format, 1920, 1080);
        let (texture, bytes) = filled(gpu, base);
        let prepared = gpu.prepare(&Job::pyramid(reduce, base, base.mip_level(1))?)?;
        let bound =
            prepared.bind(Bindings::new().input(&texture).output(Resource::mip_level(&texture, 1)))?;
        let copy = device.copy_of(bytes);
        let mut contest = [Contest {
            kernel: prepared.dispatches()[0].name(),
            bytes,
            job: Box::new(|| device.once(|pass| bound.record_in_pass(pass))),
            copy: Box::new(|| device.once(&copy)),
        }];
        let ([ms, copy_ms], name) = (timing::time(&mut contest, time)?[0], format!("{base} {reduce}"));
        writeln!(
            stdout(),
            "{name:<28} {ms:>8.3} {copy_ms:>8.3} {:>6.2}  {}",
            ms / copy_ms,
            contest[0].kernel
        )?;
    }
    Ok(())
}

/// A texture of noise with all its mip levels, and the size in bytes of the first.
fn filled(gpu: &GpuPooler, info: TextureInfo) -> (wgpu::Texture, u64) {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: info.width(), height: info.height(), depth_or_array_layers: 1 },
        mip_level_count: info.mip_level_count(),
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: info.format().into(),
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let bytes = descriptor.format.theoretical_memory_footprint(descriptor.size);
    // Bytes in this range make ordinary floats of either size.
    let noise: Vec<_> = (0..2 * bytes).map(|_| fastrand::u8(0x30..0x40)).collect();
    (gpu.device().create_texture_with_data(gpu.queue(), &descriptor, Default::default(), &noise), bytes)
}
