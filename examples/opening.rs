//! Cleans a mask on the GPU. An opening with a disc removes specks and whiskers, and a closing then fills the holes.
//! They are one chain, so there is one job to prepare, bind and record, and it owns what lies between its four passes.
//!
//! `cargo run --example opening [PHOTO]` writes `opened.png`, from a mask of the photo's bright parts.

mod common;

use std::error::Error;

use image::GrayImage;
use wgpu_pooling::wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu_pooling::wgpu::{BufferDescriptor, BufferUsages};
use wgpu_pooling::{Bindings, DType, Footprint, GpuPooler, Job, Pool, Reduce, TensorInfo};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/chelsea.png");

fn main() -> Result<(), Box<dyn Error>> {
    let mask = bright_parts(image::open(std::env::args_os().nth(1).unwrap_or(SAMPLE.into()))?.into_luma8());
    clean(&GpuPooler::new_blocking()?, &mask, &[Reduce::Open, Reduce::Close])?.save("opened.png")?;
    println!("wrote opened.png");
    Ok(())
}

fn bright_parts(mut photo: GrayImage) -> GrayImage {
    photo.iter_mut().for_each(|pixel| *pixel = if *pixel > 128 { 255 } else { 0 });
    photo
}

fn clean(gpu: &GpuPooler, mask: &GrayImage, steps: &[Reduce]) -> Result<GrayImage, Box<dyn Error>> {
    let (device, (width, height)) = (gpu.device(), mask.dimensions());
    let steps: Vec<_> = steps.iter().map(|&reduce| Pool::new(reduce, 9).footprint(Footprint::Disc)).collect();
    let job = Job::chain(&steps, &TensorInfo::new(DType::U8, [1, 1, height as usize, width as usize]))?;

    let (size, usage) = (job.output().buffer_size(), BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let input = device.create_buffer_init(&BufferInitDescriptor { label: None, contents: mask, usage });
    let output =
        device.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let bound = gpu.prepare(&job)?.bind(Bindings::new().input(&input).output(&output))?;

    let mut encoder = device.create_command_encoder(&Default::default());
    bound.record(&mut encoder);
    gpu.queue().submit([encoder.finish()]);
    let mut pixels = common::download(gpu, &output)?;
    pixels.truncate(mask.len());
    Ok(GrayImage::from_raw(width, height, pixels).ok_or("the result is too short")?)
}

#[test]
fn opening_only_removes_and_cleaning_again_changes_nothing() {
    let (gpu, mask) =
        (GpuPooler::new_blocking().unwrap(), bright_parts(image::open(SAMPLE).unwrap().into_luma8()));
    let area = |mask: &GrayImage| mask.iter().filter(|&&pixel| pixel > 0).count();
    let opened = clean(&gpu, &mask, &[Reduce::Open]).unwrap();
    assert!(opened.iter().zip(mask.iter()).all(|(after, before)| after <= before));
    assert!((area(&mask) / 3..area(&mask)).contains(&area(&opened)));
    let cleaned = clean(&gpu, &mask, &[Reduce::Open, Reduce::Close]).unwrap();
    assert!(area(&cleaned) > area(&opened));
    assert!(clean(&gpu, &cleaned, &[Reduce::Open, Reduce::Close]).unwrap() == cleaned);
}
