//! A plugin that gives each 3D camera a pyramid of its farthest depths, for occlusion culling.

use bevy::core_pipeline::{Core3dSystems, schedule::Core3d};
use bevy::prelude::*;
use bevy::render::renderer::{RenderContext, RenderDevice, RenderQueue, ViewQuery};
use bevy::render::view::ViewDepthStencilTexture;
use bevy::render::{Render, RenderApp, RenderStartup, RenderSystems};
use wgpu_pooling::wgpu30::{Bindings, Bound, GpuPooler, Texture, wgpu};
use wgpu_pooling::{Job, Reduce, Slot, TexelFormat, TextureInfo};

/// A camera's `depth_texture_usages` must include `TEXTURE_BINDING`.
pub struct DepthPyramidPlugin;

#[derive(Resource)]
pub struct Pooling(pub GpuPooler);

/// It is on a view's entity in the render world, and is filled after the main pass.
#[derive(Component)]
pub struct DepthPyramid {
    pub levels: Texture,
    pub depth: TextureInfo,
    bound: Bound,
}

impl Plugin for DepthPyramidPlugin {
    fn build(&self, app: &mut App) {
        app.sub_app_mut(RenderApp)
            .add_systems(RenderStartup, share_the_device)
            .add_systems(Render, prepare.in_set(RenderSystems::PrepareBindGroups))
            .add_systems(Core3d, record.in_set(Core3dSystems::EarlyPostProcess));
    }
}

fn share_the_device(mut commands: Commands, device: Res<RenderDevice>, queue: Res<RenderQueue>) {
    commands.insert_resource(Pooling(GpuPooler::with_device(device.wgpu_device(), &queue)));
}

fn prepare(
    mut commands: Commands,
    pooling: Res<Pooling>,
    views: Query<(Entity, &ViewDepthStencilTexture, Option<&mut DepthPyramid>)>,
) -> Result {
    for (view, texture, pyramid) in views {
        let texture: &wgpu::Texture = texture.texture();
        // The description has the camera's samples, of which there are four by default.
        let depth = TextureInfo::try_from(texture)?;
        if let Some(mut pyramid) = pyramid.filter(|pyramid| pyramid.depth == depth) {
            pyramid.bound.set_texture(Slot::Input, texture)?;
            continue;
        }
        let first = depth.mip_level(1).with_format(TexelFormat::R32Float);
        let levels = pooling.0.create_texture(first, first.mip_level_count())?;
        // Bevy's depth is reversed, so the farthest is the least.
        let prepared = pooling.0.prepare(&Job::pyramid(Reduce::Min, depth, first)?)?;
        let bound = prepared.bind(Bindings::new().input(texture).output(&levels))?;
        commands.entity(view).insert(DepthPyramid { levels, depth, bound });
    }
    Ok(())
}

fn record(view: ViewQuery<&DepthPyramid>, mut context: RenderContext) {
    view.into_inner().bound.record(context.command_encoder());
}
