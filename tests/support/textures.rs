//! Textures, to and from the host, and the tensors that they stand for.

use fastrand::Rng;
use wgpu_pooling::wgpu::{self, TextureFormat, TextureUsages};
use wgpu_pooling::{
    Bindings, DType, Family, GpuPooler, Job, Layout, Pool, Quantization, TensorInfo, TexelFormat, TextureInfo,
};

use super::harness::Problem;
use super::{data, download, submit};

pub fn dtype(format: TexelFormat) -> DType {
    match format {
        TexelFormat::Rgba8Unorm | TexelFormat::Bgra8Unorm | TexelFormat::R8Unorm | TexelFormat::Rg8Unorm => {
            DType::U8
        }
        TexelFormat::Rgba16Float | TexelFormat::R16Float | TexelFormat::Rg16Float => DType::F16,
        TexelFormat::Rgb10a2Uint => DType::U16,
        _ => match format.name().trim_start_matches(['r', 'g', 'b', 'a']).split_at(1) {
            (_, rest) if !rest.ends_with("int") => DType::F32,
            ("8", rest) => format!("{}8", rest[..1].replace('s', "i")).parse().unwrap(),
            (first, rest) => {
                format!("{}{first}{}", rest[1..2].replace('s', "i"), &rest[..1]).parse().unwrap()
            }
        },
    }
}

pub fn channels(format: TexelFormat) -> usize {
    let format = TextureFormat::from(format);
    if format.has_depth_aspect() { 1 } else { format.components().into() }
}

/// The tensor that a texture stands for, on elements that are stored texel by texel.
pub fn tensor(info: TextureInfo, layout: Layout) -> TensorInfo {
    let (channels, dtype) = (channels(info.format()), dtype(info.format()));
    let sides = [Some(info.layers()), info.depth(), Some(info.height()), Some(info.width())];
    let mut shape: Vec<_> = sides.into_iter().flatten().map(|size| size as usize).chain([channels]).collect();
    let mut strides = TensorInfo::new(dtype, shape.clone()).strides().to_vec();
    if layout == Layout::ChannelsFirst {
        shape[1..].rotate_right(1);
        strides[1..].rotate_right(1);
    }
    let tensor = TensorInfo::new(dtype, shape).with_strides(strides);
    if info.format().name().ends_with("8unorm") {
        tensor.with_quantization(Quantization::new(1.0 / 255.0, 0))
    } else {
        tensor
    }
}

pub fn create(
    gpu: &GpuPooler,
    info: TextureInfo,
    mip_level_count: u32,
    usage: TextureUsages,
) -> wgpu::Texture {
    gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: info.width(),
            height: info.height(),
            depth_or_array_layers: info.depth().unwrap_or(info.layers()),
        },
        mip_level_count,
        sample_count: info.samples(),
        dimension: if info.depth().is_some() {
            wgpu::TextureDimension::D3
        } else {
            wgpu::TextureDimension::D2
        },
        format: info.format().into(),
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

const OUTPUT_USAGE: TextureUsages = TextureUsages::STORAGE_BINDING
    .union(TextureUsages::TEXTURE_BINDING)
    .union(TextureUsages::COPY_SRC)
    .union(TextureUsages::COPY_DST);

/// A texture that can be pooled into.
pub fn output(gpu: &GpuPooler, info: TextureInfo) -> wgpu::Texture {
    create(gpu, info, 1, OUTPUT_USAGE)
}

/// The same, with every mip level.
pub fn pyramid(gpu: &GpuPooler, info: TextureInfo) -> wgpu::Texture {
    create(gpu, info, info.mip_level_count(), OUTPUT_USAGE)
}

/// A texture with these texels. Depth is given as `f32`, with the samples of a texel side by side, and drawn.
pub fn input(gpu: &GpuPooler, info: TextureInfo, bytes: &[u8]) -> wgpu::Texture {
    if TextureFormat::from(info.format()).has_depth_aspect() {
        let depths = TextureInfo::new(TexelFormat::R32Float, info.width() * info.samples(), info.height());
        return draw_depth(gpu, info, &input(gpu, depths, bytes));
    }
    let texture = create(gpu, info, 1, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST);
    write(gpu, &texture, bytes);
    texture
}

pub fn write(gpu: &GpuPooler, texture: &wgpu::Texture, bytes: &[u8]) {
    let row = texture.width() * texture.format().block_copy_size(None).unwrap();
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(row),
        rows_per_image: Some(texture.height()),
        ..Default::default()
    };
    gpu.queue().write_texture(texture.as_image_copy(), bytes, layout, texture.size());
}

pub fn read(gpu: &GpuPooler, texture: &wgpu::Texture, mip_level: u32) -> Vec<u8> {
    let size = texture.size().mip_level_size(mip_level, texture.dimension());
    let row = size.width * texture.format().block_copy_size(None).unwrap();
    let pitch = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let buffer = gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (pitch * size.height * size.depth_or_array_layers).into(),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(pitch),
        rows_per_image: Some(size.height),
        ..Default::default()
    };
    let from = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
    submit(gpu, |encoder| {
        encoder.copy_texture_to_buffer(from, wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, size);
    });
    download::<u8>(gpu, &buffer)
        .chunks(pitch as usize)
        .flat_map(|padded| &padded[..row as usize])
        .copied()
        .collect()
}

pub fn run(gpu: &GpuPooler, job: &Job, bindings: Bindings<'_>) -> Vec<Family> {
    let prepared = gpu.prepare(job).unwrap_or_else(|error| panic!("{error}: {job:?}"));
    let bound = prepared.bind(bindings).unwrap_or_else(|error| panic!("{error}: {job:?}"));
    submit(gpu, |encoder| bound.record(encoder));
    prepared.dispatches().iter().map(|dispatch| dispatch.family()).collect()
}

/// The real values that the kernels see in one level of a texture, texel by texel.
pub fn seen(gpu: &GpuPooler, info: TextureInfo, texture: &wgpu::Texture, level: u32) -> Vec<f32> {
    let op = Pool::max(1).layout(Layout::ChannelsLast).output_type(DType::F32);
    let job = Job::from_texture(&op, info.mip_level(level)).unwrap();
    let output = super::upload(gpu, &vec![0; job.output().buffer_size() as usize]);
    run(gpu, &job, Bindings::new().input(wgpu_pooling::Resource::mip_level(texture, level)).output(&output));
    download(gpu, &output)
}

pub fn decode(dtype: DType, bytes: &[u8]) -> Vec<f64> {
    bytes.chunks(dtype.size()).map(|element| data::decode(dtype, element)).collect()
}

/// Holds `values` to the reference's result for a texture with these texels.
pub fn compare(op: &Pool, info: TextureInfo, texels: &[u8], values: &[f64], indices: Option<&[u32]>) {
    let problem = Problem::new(op.clone(), tensor(info, op.get_layout()));
    problem.instance(&mut Rng::new()).with_input(texels).compare(values, indices, &info.to_string());
}

pub fn random(rng: &mut Rng, info: TextureInfo) -> Vec<u8> {
    data::random(rng, &tensor(info, Layout::ChannelsLast), false)
}

pub fn to_srgb(light: f64) -> f64 {
    255.0 * if light <= 0.0031308 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(result: wgpu_pooling::Result<T>, code: &str, words: &str) {
    let error = result.unwrap_err();
    assert!(error.code() == code && error.to_string().contains(words), "{}: {error}", error.code());
}

const DRAW_DEPTH: &str = "
    @group(0) @binding(0) var depths: texture_2d<f32>;
    @vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
        return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn depth(@builtin(position) at: vec4<f32>, @builtin(sample_index) sample: u32) -> @builtin(frag_depth) f32 {
        return textureLoad(depths, vec2(u32(at.x) * SAMPLES + sample, u32(at.y)), 0).x;
    }";

fn draw_depth(gpu: &GpuPooler, info: TextureInfo, depths: &wgpu::Texture) -> wgpu::Texture {
    let device = gpu.device();
    let texture = create(gpu, info, 1, TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT);
    let source = wgpu::ShaderSource::Wgsl(format!("const SAMPLES = {}u;{DRAW_DEPTH}", info.samples()).into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let (entry_point, compilation_options) = (None, wgpu::PipelineCompilationOptions::default());
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point,
            compilation_options: compilation_options.clone(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options, targets: &[] }),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: texture.format(),
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        primitive: Default::default(),
        multisample: wgpu::MultisampleState { count: info.samples(), ..Default::default() },
        multiview_mask: None,
        cache: None,
    });
    let resource = wgpu::BindingResource::TextureView(&depths.create_view(&Default::default()));
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
    });
    let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: wgpu::StoreOp::Store });
    let view = &texture.create_view(&Default::default());
    submit(gpu, |encoder| {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
    });
    texture
}
