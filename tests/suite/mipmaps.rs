//! The mip levels of a texture in each colour format, by each route.

use fastrand::Rng;
use wgpu_pooling::TexelFormat::*;
use wgpu_pooling::wgpu::{self, Features, TextureFormat, TextureUsages};
use wgpu_pooling::{
    GpuPooler, Layout, Mipmaps, Pool, Reduce, Route, TensorView, TexelFormat, Texture, TextureInfo, Window,
};

use crate::support::textures::{self, refused, seen};
use crate::support::{depth, gpu, open_with, reference, submit};

const COPIED_TO: TextureUsages = TextureUsages::TEXTURE_BINDING.union(TextureUsages::COPY_DST);
const DRAWN_TO: TextureUsages = TextureUsages::TEXTURE_BINDING.union(TextureUsages::RENDER_ATTACHMENT);

/// Any integers, and floats that are neither huge nor tiny.
fn texels(rng: &mut Rng, info: TextureInfo) -> Vec<u8> {
    let (cleared, set) = match info.format() {
        Rg11b10Ufloat => (0x8020_0400, 0x6018_0300),
        Rgb9e5Ufloat => (0x8000_0000, 0x6000_0000),
        format if format.name().ends_with("16float") => (0x4000_4000, 0x3000_3000),
        format if format.name().ends_with("32float") => (0x4000_0000, 0x3e00_0000),
        _ => (0, 0_u32),
    };
    let count = info.width() * info.height() * info.depth().unwrap_or(info.layers());
    let bytes = count * TextureFormat::from(info.format()).block_copy_size(None).unwrap();
    (0..bytes.div_ceil(4)).flat_map(|_| (rng.u32(..) & !cleared | set).to_le_bytes()).collect()
}

/// The most that rounding to a format moves one of those values.
fn half_a_step(format: TexelFormat) -> f32 {
    match format {
        // A render target may round these either way.
        Rg11b10Ufloat => 0.0322,
        Rgb9e5Ufloat => 0.0015,
        Rgb10a2Unorm => 0.167,
        Rgba8UnormSrgb | Bgra8UnormSrgb => 0.009,
        _ if format.name().ends_with("8unorm") => 0.004,
        _ if format.name().ends_with("8snorm") => 0.004,
        _ if format.name().ends_with("16float") => 0.0005,
        _ => 0.000_016,
    }
}

fn check(gpu: &GpuPooler, rng: &mut Rng, info: TextureInfo, usage: TextureUsages, reduce: Reduce) {
    let texture = textures::create(gpu, info, 3, usage);
    textures::write(gpu, &texture, &texels(rng, info));
    submit(gpu, |encoder| gpu.generate_mipmaps_of(encoder, &Texture::new(&texture, info), reduce).unwrap());
    let mut want = seen(gpu, info, &texture, 0);
    for level in 1..3 {
        let [above, below] =
            [level - 1, level].map(|level| textures::tensor(info.mip_level(level), Layout::ChannelsLast));
        let sides: Vec<_> =
            below.shape()[1..below.shape().len() - 1].iter().map(|&side| side as u32).collect();
        let op = Pool::new(reduce, Window::area(sides)).layout(Layout::ChannelsLast);
        let pooled = reference().run_blocking(&op, TensorView::new(&want, above.shape()).unwrap());
        want = pooled.unwrap().values.into_vec().unwrap();
        let is_exact = reduce == Reduce::Max && info.format() != Rgb9e5Ufloat;
        let slack = if is_exact { 0.0 } else { level as f32 * half_a_step(info.format()) };
        for (got, want) in seen(gpu, info, &texture, level).into_iter().zip(&want) {
            assert!(
                (got - want).abs() <= slack,
                "{reduce} of {info} with {usage:?}, level {level}: {got}, not {want}"
            );
        }
    }
}

#[test]
fn any_colour_texture_that_can_be_copied_to_or_drawn_to_gets_its_levels() {
    let features = Features::TEXTURE_FORMAT_16BIT_NORM | Features::RG11B10UFLOAT_RENDERABLE;
    let (gpu, mut rng) = (open_with(features, wgpu::Limits::default()), Rng::with_seed(1));
    assert!(gpu.device().features().contains(features));
    let colours = TexelFormat::ALL.iter().filter(|format| !format.name().starts_with("depth"));
    let cases = colours.flat_map(|&format| [(format, COPIED_TO), (format, COPIED_TO | DRAWN_TO)]);
    let mut routes = Vec::new();
    for (number, (format, usage)) in cases.enumerate() {
        let allowed = TextureFormat::from(format).guaranteed_format_features(features).allowed_usages;
        let is_everyday =
            [R8Unorm, R32Uint, Rg16Float, Bgra8UnormSrgb, Rg11b10Ufloat, Rgb9e5Ufloat].contains(&format);
        if allowed.contains(usage) && (is_everyday || depth::takes(number, 13)) {
            let flat = TextureInfo::new(format, 150, 6);
            let info = [flat, flat.with_layers(2), flat.with_depth(5)][number % 3];
            let reduce =
                if format.name().ends_with("int") || number / 2 % 4 == 3 { Reduce::Max } else { Reduce::Avg };
            check(&gpu, &mut rng, info, usage, reduce);
            routes.push(Mipmaps::new(info, 3, usage.bits(), Some(reduce)).unwrap().unwrap().route());
        }
    }
    assert!([Route::Copied, Route::Drawn, Route::Packed].iter().all(|route| routes.contains(route)));
}

#[test]
fn a_plain_render_target_gets_its_levels() {
    let gpu = gpu();
    for format in [Rgba8Unorm, Bgra8UnormSrgb, R32Float] {
        let info = TextureInfo::new(format, 9, 5);
        let texture = textures::create(&gpu, info, 4, DRAWN_TO);
        let view = &texture
            .create_view(&wgpu::TextureViewDescriptor { mip_level_count: Some(1), ..Default::default() });
        let load = wgpu::LoadOp::Clear(wgpu::Color { r: 0.2, g: 0.4, b: 0.6, a: 0.8 });
        let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
        let color_attachments =
            &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        submit(&gpu, |encoder| {
            encoder
                .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
            gpu.generate_mipmaps(encoder, &texture).unwrap();
        });
        let (first, last) = (seen(&gpu, info, &texture, 0), seen(&gpu, info, &texture, 3));
        assert!(
            last[0] > 0.19 && last.iter().zip(first).all(|(last, first)| (last - first).abs() < 1e-6),
            "{format}: {last:?}"
        );
    }
}

#[test]
fn labels_are_never_averaged_unless_that_is_asked_for() {
    let (gpu, info) = (gpu(), TextureInfo::new(R8Uint, 2, 2));
    let texture = textures::create(&gpu, info, 2, COPIED_TO);
    textures::write(&gpu, &texture, &[1, 9, 9, 200]);
    submit(&gpu, |encoder| refused(gpu.generate_mipmaps(encoder, &texture), "descriptor", "may hold labels"));
    for (reduce, want) in [(Reduce::Mode, 9.0), (Reduce::Avg, 55.0)] {
        submit(&gpu, |encoder| {
            gpu.generate_mipmaps_of(encoder, &Texture::new(&texture, info), reduce).unwrap()
        });
        assert_eq!(seen(&gpu, info, &texture, 1), [want]);
    }
}
