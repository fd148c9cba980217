//! Filters a picture on egui's own device, and shows the result with no copy.

use std::error::Error;

use eframe::egui::{self, Slider, TextureId};
use wgpu_pooling::wgpu30::{Bindings, GpuPooler, Texture, wgpu};
use wgpu_pooling::{Footprint, Job, Pool, Reduce, TexelFormat, TextureInfo};

const SIDE: u32 = 384;

struct Filters {
    gpu: GpuPooler,
    picture: Texture,
    filtered: Texture,
    shown: [TextureId; 2],
    /// The reduction and the disc's radius, and those that `filtered` was made with.
    wanted: (Reduce, u32),
    made: Option<((Reduce, u32), wgpu_pooling::Result<()>)>,
}

impl Filters {
    fn new(context: &eframe::CreationContext<'_>) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let state = context.wgpu_render_state.as_ref().ok_or("eframe isn't drawing with wgpu")?;
        let (gpu, info) = (
            GpuPooler::with_device(&state.device, &state.queue),
            TextureInfo::new(TexelFormat::Rgba8Unorm, SIDE, SIDE),
        );
        let (picture, filtered) = (gpu.create_texture(info, 1)?, gpu.create_texture(info, 1)?);
        let texels: Vec<_> = (0..SIDE * SIDE).flat_map(|at| rings(at % SIDE, at / SIDE)).collect();
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
        state.queue.write_texture(picture.raw().as_image_copy(), &texels, layout, picture.raw().size());
        let shown = [&picture, &filtered].map(|texture| {
            let view = texture.raw().create_view(&Default::default());
            state.renderer.write().register_native_texture(&state.device, &view, wgpu::FilterMode::Nearest)
        });
        Ok(Self { gpu, picture, filtered, shown, wanted: (Reduce::Max, 2), made: None })
    }

    fn filter(&self) -> wgpu_pooling::Result<()> {
        let (reduce, radius) = self.wanted;
        let op = Pool::new(reduce, 2 * radius + 1).footprint(Footprint::Disc).as_filter()?;
        let job =
            Job::from_texture(&op, self.picture.info())?.with_output_texture(TexelFormat::Rgba8Unorm)?;
        let bound =
            self.gpu.prepare(&job)?.bind(Bindings::new().input(&self.picture).output(&self.filtered))?;
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        bound.record(&mut encoder);
        self.gpu.queue().submit([encoder.finish()]);
        Ok(())
    }
}

impl eframe::App for Filters {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        ui.horizontal(|ui| {
            for reduce in [Reduce::Max, Reduce::Min, Reduce::Avg, Reduce::Median, Reduce::Open, Reduce::Close]
            {
                ui.selectable_value(&mut self.wanted.0, reduce, reduce.to_string());
            }
            ui.add(Slider::new(&mut self.wanted.1, 1..=10).text("radius"));
        });
        if self.made.as_ref().is_none_or(|(settings, _)| *settings != self.wanted) {
            self.made = Some((self.wanted, self.filter()));
        }
        if let Some((_, Err(error))) = &self.made {
            ui.label(error.to_string());
        }
        ui.horizontal(|ui| self.shown.map(|id| ui.image((id, egui::Vec2::splat(SIDE as f32)))));
    }
}

/// Rings that get ever finer away from the middle.
fn rings(x: u32, y: u32) -> [u8; 4] {
    let squared = x.abs_diff(SIDE / 2).pow(2) + y.abs_diff(SIDE / 2).pow(2);
    if squared % 2400 < 600 {
        [255, (x * 255 / SIDE) as u8, (y * 255 / SIDE) as u8, 255]
    } else {
        [20, 20, 40, 255]
    }
}

fn main() -> eframe::Result {
    eframe::run_native(
        "Filters",
        Default::default(),
        Box::new(|context| Ok(Box::new(Filters::new(context)?))),
    )
}
