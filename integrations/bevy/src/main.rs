//! Draws a few frames with no window, and checks the top of the camera's depth pyramid.

mod depth_pyramid;

use bevy::camera::{Camera3dDepthLoadOp, RenderTarget};
use bevy::prelude::*;
use bevy::render::{RenderApp, render_resource::TextureFormat};
use bevy::window::ExitCondition;
use depth_pyramid::{DepthPyramid, DepthPyramidPlugin, Pooling};
use wgpu_pooling::wgpu30::{self, Bindings, GpuPooler, Texture, wgpu};
use wgpu_pooling::{Job, Pool};

const BACKGROUND: f32 = 0.25;

fn main() -> Result {
    let windows = WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.set(windows), DepthPyramidPlugin));
    app.add_systems(Startup, spawn_camera);
    app.finish();
    app.cleanup();
    (0..3).for_each(|_| app.update());

    let world = app.sub_app_mut(RenderApp).world_mut();
    let mut pyramids = world.query::<&DepthPyramid>();
    let pyramid = pyramids.single(world)?;
    let farthest = last_texel(&world.resource::<Pooling>().0, &pyramid.levels)?;
    println!("The farthest depth of {} is {farthest}.", pyramid.depth);
    assert_eq!((pyramid.depth.samples(), farthest), (4, BACKGROUND));
    Ok(())
}

fn spawn_camera(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let usages = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
    let depth_load_op = Camera3dDepthLoadOp::Clear(BACKGROUND);
    let target = images.add(Image::new_target_texture(1280, 720, TextureFormat::Rgba8UnormSrgb, None));
    commands
        .spawn((Camera3d { depth_texture_usages: usages.into(), depth_load_op }, RenderTarget::from(target)));
}

fn last_texel(gpu: &GpuPooler, levels: &Texture) -> Result<f32> {
    let (device, last) = (gpu.device(), levels.info().mip_level_count() - 1);
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let texel = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage,
        mapped_at_creation: false,
    });
    let copy = gpu.prepare(&Job::from_texture(&Pool::max(1), levels.info().mip_level(last))?)?;
    let mut encoder = device.create_command_encoder(&default());
    copy.bind(Bindings::new().input(wgpu30::Resource::mip_level(levels.raw(), last)).output(&texel))?
        .record(&mut encoder);
    gpu.queue().submit([encoder.finish()]);

    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(device, gpu.queue(), &texel.slice(..), move |bytes| {
        _ = sender.send(bytes.map(|bytes| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])));
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(receiver.recv()??)
}
