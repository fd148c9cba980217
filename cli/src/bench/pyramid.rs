//! `bench --pyramid`: every level of a full HD frame, beside copies of the frame.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use wgpu_pooling::wgpu::{self, TextureUsages, util::DeviceExt};
use wgpu_pooling::{Bindings, GpuPooler, Job, Reduce, Resource, TexelFormat, TextureInfo};

use super::gpu::{Device, Kernel};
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
    writeln!(stdout(), "{:<28} {:>8}  over texture copy  over buffer copy", "pyramid", "ms")?;
    for (format, reduce) in ROWS {
        let base = TextureInfo::new(format, 1920, 1080);
        let (texture, bytes) = filled(gpu, base);
        let prepared = gpu.prepare(&Job::pyramid(reduce, base, base.mip_level(1))?)?;
        let bound =
            prepared.bind(Bindings::new().input(&texture).output(Resource::mip_level(&texture, 1)))?;
        let (texture_copy, buffer_copy) = (copy_of(gpu, &texture, base), device.copy_of(bytes)?);
        let contest = |copy| Contest {
            kernel: String::new(),
            bytes,
            job: device.timed(|pass| bound.record_in_pass(pass)),
            copy,
        };
        let mut contests = [contest(device.timed(&texture_copy)), contest(device.timed(&buffer_copy))];
        let (times, name) = (timing::time(&mut contests, time)?, format!("{base} {reduce}"));
        let [over_texture, over_buffer] = [0, 1].map(|row| times[row][0] / times[row][1]);
        writeln!(stdout(), "{name:<28} {:>8.3} {over_texture:>18.2} {over_buffer:>17.2}", times[0][0])?;
    }
    Ok(())
}

/// Copies the first level of `source` to another texture. Its width is a multiple of 128.
fn copy_of(
    gpu: &GpuPooler,
    source: &wgpu::Texture,
    info: TextureInfo,
) -> impl Fn(&mut wgpu::ComputePass<'_>) {
    let (device, format) = (gpu.device(), info.format());
    let wgsl = format!(
        "alias Destination = texture_storage_2d<{format}, write>;\n{}",
        include_str!("copy_texture.wgsl")
    );
    let source_code = wgpu::ShaderSource::Wgsl(wgsl.into());
    let module =
        device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source: source_code });
    let first_level = wgpu::TextureViewDescriptor { mip_level_count: Some(1), ..Default::default() };
    let views = [source, &filled(gpu, info).0].map(|texture| texture.create_view(&first_level));
    let kernel = Kernel::new(device, &module, views.each_ref().map(wgpu::BindingResource::TextureView));
    move |pass| kernel.record(pass, [info.width() / 128, info.height()])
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
