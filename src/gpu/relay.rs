//! Takes mip levels from their stand-in to a texture that no kernel can write.

use std::sync::{Mutex, PoisonError};

use super::scopes::checked;
use super::textures::view_dimension;
use super::wgpu::{self, TextureUsages};
use super::{GpuPooler, Texture};
use crate::{Error, Mipmaps, Result, Route, TexelFormat};

#[derive(Clone, Debug)]
pub enum Pipeline {
    Draws(wgpu::RenderPipeline),
    Packs(wgpu::ComputePipeline),
}

/// By their text and their format, of which there are few.
pub type Pipelines = Mutex<Vec<((String, TexelFormat), Pipeline)>>;

pub struct Relay<'a> {
    pub gpu: &'a GpuPooler,
    pub mipmaps: Mipmaps,
    /// Its first level is the other's second.
    pub from: &'a Texture,
    pub to: &'a Texture,
}

impl Relay<'_> {
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let pipeline = self.mipmaps.wgsl().map(|wgsl| self.pipeline(wgsl)).transpose()?;
        for level in 1..self.to.raw().mip_level_count() {
            match &pipeline {
                Some(Pipeline::Draws(pipeline)) => self.draw(encoder, pipeline, level),
                Some(Pipeline::Packs(pipeline)) => self.pack(encoder, pipeline, level)?,
                None => {
                    let from = wgpu::TexelCopyTextureInfo {
                        mip_level: level - 1,
                        ..self.from.raw().as_image_copy()
                    };
                    encoder.copy_texture_to_texture(from, self.destination(level), self.size(level));
                }
            }
        }
        Ok(())
    }

    fn pipeline(&self, wgsl: String) -> Result<Pipeline> {
        let (key, mut known) =
            ((wgsl, self.to.info().format), self.gpu.relays.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some((_, pipeline)) = known.iter().find(|(other, _)| *other == key) {
            return Ok(pipeline.clone());
        }
        let pipeline = checked(&self.gpu.device, || Ok(self.compile(&key.0)))?;
        known.push((key, pipeline.clone()));
        Ok(pipeline)
    }

    fn compile(&self, wgsl: &str) -> Pipeline {
        let (device, label) = (&self.gpu.device, Some("mipmaps"));
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let (layout, entry_point, cache) = (None, None, None);
        if self.mipmaps.route() == Route::Packed {
            let compilation_options = Default::default();
            let descriptor = wgpu::ComputePipelineDescriptor {
                label,
                layout,
                module,
                entry_point,
                compilation_options,
                cache,
            };
            return Pipeline::Packs(device.create_compute_pipeline(&descriptor));
        }
        let targets = &[Some(wgpu::TextureFormat::from(self.to.info().format).into())];
        Pipeline::Draws(device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
            layout,
            vertex: wgpu::VertexState {
                module,
                entry_point,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: Default::default(),
                targets,
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache,
        }))
    }

    fn draw(&self, encoder: &mut wgpu::CommandEncoder, pipeline: &wgpu::RenderPipeline, level: u32) {
        let group =
            self.group(&pipeline.get_bind_group_layout(0), level, self.from.info().format.into(), None);
        let info = self.to.info().mip_level(level);
        for slice in 0..info.slices() {
            let depth_slice = info.depth.map(|_| slice);
            let view = &self.to.raw().create_view(&wgpu::TextureViewDescriptor {
                format: Some(info.format.into()),
                usage: Some(TextureUsages::RENDER_ATTACHMENT),
                dimension: Some(view_dimension(info.with_layers(1).form())),
                base_mip_level: level,
                mip_level_count: Some(1),
                base_array_layer: slice - depth_slice.unwrap_or(0),
                array_layer_count: Some(1),
                ..Default::default()
            });
            let target = wgpu::RenderPassColorAttachment {
                view,
                depth_slice,
                resolve_target: None,
                ops: Default::default(),
            };
            let descriptor =
                wgpu::RenderPassDescriptor { color_attachments: &[Some(target)], ..Default::default() };
            let mut pass = encoder.begin_render_pass(&descriptor);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, slice..slice + 1);
        }
    }

    fn pack(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        pipeline: &wgpu::ComputePipeline,
        level: u32,
    ) -> Result<()> {
        let (size, row) = (self.size(level), self.mipmaps.bytes_per_row(level));
        let bytes = u64::from(row) * u64::from(size.height) * u64::from(size.depth_or_array_layers);
        let what = "with no RENDER_ATTACHMENT usage, the size in bytes of a mip level";
        Error::check_limit(what, bytes, self.gpu.target.max_binding_size)?;
        let buffer = &self.gpu.create_buffer(
            "mip level",
            bytes,
            wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
        )?;
        let group =
            self.group(&pipeline.get_bind_group_layout(0), level, self.from.raw().format(), Some(buffer));
        {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(
                row / wgpu::COPY_BYTES_PER_ROW_ALIGNMENT,
                size.height,
                size.depth_or_array_layers,
            );
        }
        let layout = wgpu::TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(row),
            rows_per_image: Some(size.height),
        };
        encoder.copy_buffer_to_texture(
            wgpu::TexelCopyBufferInfo { buffer, layout },
            self.destination(level),
            size,
        );
        Ok(())
    }

    /// The stand-in for this `level`, viewed in this `format`, and any buffer.
    fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        level: u32,
        format: wgpu::TextureFormat,
        buffer: Option<&wgpu::Buffer>,
    ) -> wgpu::BindGroup {
        let view = self.from.raw().create_view(&wgpu::TextureViewDescriptor {
            format: Some(format),
            usage: Some(TextureUsages::TEXTURE_BINDING),
            base_mip_level: level - 1,
            mip_level_count: Some(1),
            ..Default::default()
        });
        let resources = [wgpu::BindingResource::TextureView(&view)]
            .into_iter()
            .chain(buffer.map(wgpu::Buffer::as_entire_binding));
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("mipmaps"),
            layout,
            entries: &entries,
        })
    }

    fn destination(&self, mip_level: u32) -> wgpu::TexelCopyTextureInfo<'_> {
        wgpu::TexelCopyTextureInfo { mip_level, ..self.to.raw().as_image_copy() }
    }

    fn size(&self, level: u32) -> wgpu::Extent3d {
        self.to.raw().size().mip_level_size(level, self.to.raw().dimension())
    }
}
