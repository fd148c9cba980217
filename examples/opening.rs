//! Morphological opening, which removes bright details that are thinner than its window, such as
//! whiskers. It is an erosion and then a dilation: two passes in one encoder, with a texture between.
//!
//! `cargo run --example opening [PHOTO]` writes `opened.png`.

mod common;

use std::error::Error;

use image::RgbaImage;
use wgpu_pooling::wgpu::{self, BufferUsages, TextureUsages, util::DeviceExt};
use wgpu_pooling::{Bindings, GpuPooler, Job, Layout, Padding, Pool, Reduce, TexelFormat, TextureInfo};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/chelsea.png");

fn main() -> Result<(), Box<dyn Error>> {
    let photo = image::open(std::env::args_os().nth(1).unwrap_or(SAMPLE.into()))?.into_rgba8();
    open(&GpuPooler::new_blocking()?, &photo)?.save("opened.png")?;
    println!("wrote opened.png");
    Ok(())
}

fn open(gpu: &GpuPooler, photo: &RgbaImage) -> Result<RgbaImage, Box<dyn Error>> {
    let (device, (width, height)) = (gpu.device(), photo.dimensions());
    let info = TextureInfo::new(TexelFormat::Rgba8Unorm, width, height);
    let op = |reduce| Pool::new(reduce, 7).stride(1).padding(Padding::Same).layout(Layout::ChannelsLast);
    let erode = Job::from_texture(&op(Reduce::Min), info)?.with_output_texture(info.format())?;
    let dilate = Job::from_texture(&op(Reduce::Max), info)?;

    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: info.format().into(),
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let input = device.create_texture_with_data(gpu.queue(), &descriptor, Default::default(), photo);
    let eroded = device.create_texture(&descriptor);
    let (size, usage) = (dilate.output().buffer_size(), BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let opened =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });

    let mut encoder = device.create_command_encoder(&Default::default());
    gpu.prepare(&erode)?.bind(Bindings::new().input(&input).output(&eroded))?.record(&mut encoder);
    gpu.prepare(&dilate)?.bind(Bindings::new().input(&eroded).output(&opened))?.record(&mut encoder);
    gpu.queue().submit([encoder.finish()]);
    Ok(RgbaImage::from_raw(width, height, common::download(gpu, &opened)?)
        .ok_or("the result is too short")?)
}

#[test]
fn opening_only_darkens_and_opening_again_changes_nothing() {
    let (gpu, photo) = (GpuPooler::new_blocking().unwrap(), image::open(SAMPLE).unwrap().into_rgba8());
    let opened = open(&gpu, &photo).unwrap();
    assert!(opened != photo && opened.iter().zip(photo.iter()).all(|(after, before)| after <= before));
    assert!(
        opened.iter().zip(photo.iter()).filter(|(after, before)| after == before).count() > photo.len() / 3
    );
    assert!(open(&gpu, &opened).unwrap() == opened);
}
