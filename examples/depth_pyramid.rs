//! A depth pyramid for occlusion culling: each texel is the farthest depth under it, so whatever
//! lies beyond that is hidden. With reversed depth, use `Reduce::Min`.
//!
//! `cargo run --example depth_pyramid`

mod common;

use std::error::Error;

use wgpu_pooling::wgpu::{self, BufferUsages, TextureUsages};
use wgpu_pooling::{Bindings, GpuPooler, Job, Pool, Reduce, Resource, TexelFormat, TextureInfo};

/// A wall at depth 0.5, with a hole in its last pixel.
const SCENE: &str = "
    @vertex fn wall(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
        return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.5, 1.0);
    }
    @fragment fn hole(@builtin(position) at: vec4<f32>) {
        if at.x > 1919.0 && at.y > 1079.0 { discard; }
    }";

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = GpuPooler::new_blocking()?;
    let device = gpu.device();
    let screen = TextureInfo::new(TexelFormat::Depth32Float, 1920, 1080);
    let half = screen.mip_level(1).with_format(TexelFormat::R32Float);
    let depth = texture(device, screen, 1, TextureUsages::RENDER_ATTACHMENT);
    let pyramid = texture(device, half, half.mip_level_count(), TextureUsages::STORAGE_BINDING);

    // Once, and again when the window is resized.
    let job = Job::pyramid(Reduce::Max, screen, half)?;
    let build = gpu.prepare(&job)?.bind(Bindings::new().input(&depth).output(&pyramid))?;

    // Every frame.
    let mut encoder = device.create_command_encoder(&Default::default());
    draw(device, &mut encoder, &depth);
    build.record(&mut encoder);

    // A culling shader would read the pyramid now. To print a level, a window of 1 copies it to a tensor.
    let (level, info) = (7, half.mip_level(7));
    let copy = Job::from_texture(&Pool::max(1), info)?;
    let (size, usage) = (copy.output().buffer_size(), BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let buffer =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let bindings = Bindings::new().input(Resource::mip_level(&pyramid, level)).output(&buffer);
    gpu.prepare(&copy)?.bind(bindings)?.record(&mut encoder);
    gpu.queue().submit([encoder.finish()]);

    let farthest: Vec<f32> = common::download(&gpu, &buffer)?;
    println!("level {level} is {info}:");
    farthest.chunks(info.width() as usize).for_each(|row| println!("{row:.1?}"));
    assert_eq!(farthest, [vec![0.5; 7 * 4 - 1], vec![1.0]].concat(), "the hole shows, and only there");
    Ok(())
}

fn texture(
    device: &wgpu::Device,
    info: TextureInfo,
    mip_level_count: u32,
    usage: TextureUsages,
) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: info.width(), height: info.height(), depth_or_array_layers: 1 },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: info.format().into(),
        usage: usage | TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

/// Stands in for a renderer's depth pass.
fn draw(device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder, depth: &wgpu::Texture) {
    let source = wgpu::ShaderSource::Wgsl(SCENE.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let (entry_point, options) = (None, wgpu::PipelineCompilationOptions::default);
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point, compilation_options: options(), buffers: &[] },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point,
            compilation_options: options(),
            targets: &[],
        }),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: depth.format(),
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        primitive: Default::default(),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth.create_view(&Default::default()),
            depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Store }),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.draw(0..3, 0..1);
}

#[test]
fn runs() {
    main().unwrap();
}
