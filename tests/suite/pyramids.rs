//! Pyramids and mipmaps: each level against the reference on the level above it.

use fastrand::Rng;
use wgpu_pooling::TexelFormat::*;
use wgpu_pooling::wgpu::{self, TextureUsages};
use wgpu_pooling::{
    Bindings, DType, DeviceClass, GpuPooler, Job, Layout, Pool, Program, Reduce, Resource, Target,
    TensorView, TexelFormat, TextureInfo, Window,
};

use crate::support::textures::{self, compare, decode, random, refused, run, to_srgb};
use crate::support::{data, depth, gpu, reference, submit};

/// Checks each level of `pyramid`, from `first` on, against the reference on the level above.
fn check_levels(
    gpu: &GpuPooler,
    reduce: Reduce,
    base: (TextureInfo, Vec<u8>),
    pyramid: &wgpu::Texture,
    first: u32,
) {
    let last = (first..pyramid.mip_level_count()).fold(base, |(above, texels), level| {
        let info = TextureInfo::try_from(pyramid).unwrap().with_layers(above.layers()).mip_level(level);
        let op = Pool::new(reduce, Window::area([info.height(), info.width()])).layout(Layout::ChannelsLast);
        let made = textures::read(gpu, pyramid, level);
        compare(&op, above, &texels, &decode(textures::dtype(info.format()), &made), None);
        (info, made)
    });
    assert_eq!(last.0.width(), (pyramid.width() >> (pyramid.mip_level_count() - 1)).max(1));
}

#[test]
fn a_full_hd_depth_pyramid_is_right_at_every_level_and_each_frame() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(4));
    let info = TextureInfo::new(Depth32Float, 1920, 1080);
    let first = info.mip_level(1).with_format(R32Float);
    let pyramid = textures::pyramid(&gpu, first);
    for (reduce, extreme) in [(Reduce::Max, 1.0), (Reduce::Min, 0.0)] {
        let prepared = gpu.prepare(&Job::pyramid(reduce, info, first).unwrap()).unwrap();
        // The last row and column are the ones that a plain halving would lose.
        for place in [1920 * 1080 - 1, 1920 * 1079] {
            let mut drawn: Vec<_> = (0..1920 * 1080).map(|_| 0.25 + rng.f32() / 2.0).collect();
            drawn[place] = extreme;
            let depth = textures::input(&gpu, info, bytemuck::cast_slice(&drawn));
            let bound = prepared.bind(Bindings::new().input(&depth).output(&pyramid)).unwrap();
            submit(&gpu, |encoder| bound.record(encoder));
            check_levels(&gpu, reduce, (info, bytemuck::cast_slice(&drawn).to_vec()), &pyramid, 0);
            assert_eq!(textures::read(&gpu, &pyramid, 9), extreme.to_le_bytes());
        }
    }
}

#[test]
fn a_pyramid_fills_the_mip_levels_of_its_own_input_at_any_size_and_in_every_layer() {
    let sizes = [(2, 1), (1, 37), (64, 32), (75, 23), (127, 255), (300, 3), (191, 130)];
    let formats = [Rgba8Unorm, R32Float, Rgba16Float, Rgba32Float, Rg32Float];
    let reductions = [Reduce::Min, Reduce::Max, Reduce::Avg, Reduce::Sum, Reduce::Rms, Reduce::Median];
    // The lengths of the three lists have no common factor, so this meets every combination.
    for number in depth::sample(0..7 * 5 * 6, 11) {
        let (mut rng, (width, height), reduce) =
            (Rng::with_seed(number as u64), sizes[number % 7], reductions[number % 6]);
        let target = Target::new(*rng.choice(DeviceClass::ALL).unwrap());
        let is_compatibility = rng.u8(0..3) == 0 && formats[number % 5] != Rg32Float;
        let gpu = gpu().with_target(if is_compatibility { target.in_compatibility_mode() } else { target });
        let info = TextureInfo::new(formats[number % 5], width, height).with_layers(rng.u32(1..3));
        let (texture, texels) = (textures::pyramid(&gpu, info), random(&mut rng, info));
        textures::write(&gpu, &texture, &texels);
        let job = Job::pyramid(reduce, info, info.mip_level(1)).unwrap();
        run(&gpu, &job, Bindings::new().input(&texture).output(Resource::mip_level(&texture, 1)));
        check_levels(&gpu, reduce, (info, texels), &texture, 1);
    }
}

#[test]
fn a_full_hd_pyramid_of_any_format_takes_at_most_four_dispatches() {
    for &from in TexelFormat::ALL {
        let base = TextureInfo::new(from, 1920, 1080);
        // A mean of integers, which few would want of labels, takes a dispatch for each level.
        let reduce = if from.name().ends_with("int") { Reduce::Max } else { Reduce::Avg };
        let jobs = TexelFormat::ALL
            .iter()
            .filter(|to| reduce == Reduce::Avg || **to == from)
            .map(|&to| Job::pyramid(reduce, base, base.mip_level(1).with_format(to)));
        let both = Job::min_max_pyramid(base, base.mip_level(1).with_format(Rg32Float));
        for job in jobs.chain([both]).flatten() {
            for &class in DeviceClass::ALL {
                let dispatches = Program::new(&job, &Target::new(class)).unwrap().dispatches().len();
                assert!(dispatches <= 4, "{from} to {:?} takes {dispatches}", job.output_texture());
            }
        }
    }
}

#[test]
fn one_pyramid_has_both_the_minimum_and_the_maximum_of_depth() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(7));
    let info = TextureInfo::new(Depth32Float, 333, 190);
    let drawn: Vec<_> = (0..333 * 190).map(|_| rng.f32()).collect();
    let depth = textures::input(&gpu, info, bytemuck::cast_slice(&drawn));
    // The second doesn't halve its input, so its first level has a pass of its own.
    for first in [info.mip_level(1).with_format(Rg32Float), TextureInfo::new(Rg32Float, 128, 64)] {
        let both = textures::pyramid(&gpu, first);
        run(&gpu, &Job::min_max_pyramid(info, first).unwrap(), Bindings::new().input(&depth).output(&both));
        for (channel, reduce) in [Reduce::Min, Reduce::Max].into_iter().enumerate() {
            let (mut above, mut texels) = (info, drawn.clone());
            for level in 0..first.mip_level_count() {
                let size = first.mip_level(level).with_format(R32Float);
                let made: Vec<_> = decode(DType::F32, &textures::read(&gpu, &both, level))
                    .into_iter()
                    .skip(channel)
                    .step_by(2)
                    .collect();
                let op = Pool::new(reduce, Window::adaptive([size.height(), size.width()]));
                compare(&op, above, bytemuck::cast_slice(&texels), &made, None);
                (above, texels) = (size, made.iter().map(|&value| value as f32).collect());
            }
        }
    }
    refused(Job::min_max_pyramid(info, info.with_format(R32Float)), "tensor", "to rg32float, not from");
}

#[test]
fn one_call_makes_the_mipmaps_of_a_cube_of_a_short_chain_and_of_a_texture_that_is_not_storage() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(8));
    let plain = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    let cube = TextureInfo::new(Rgba16Float, 45, 45).with_layers(6);
    let photo = TextureInfo::new(Rgba8Unorm, 101, 67);
    let stored = plain | TextureUsages::STORAGE_BINDING;
    for (info, levels, usage) in [(cube, 6, stored), (photo, 4, stored), (photo, 2, plain), (cube, 6, plain)]
    {
        let (texture, texels) = (textures::create(&gpu, info, levels, usage), random(&mut rng, info));
        textures::write(&gpu, &texture, &texels);
        submit(&gpu, |encoder| gpu.generate_mipmaps(encoder, &texture).unwrap());
        check_levels(&gpu, Reduce::Avg, (info, texels), &texture, 1);
    }
    let sealed = textures::create(&gpu, photo, 2, TextureUsages::TEXTURE_BINDING);
    submit(&gpu, |encoder| {
        refused(gpu.generate_mipmaps(encoder, &sealed), "binding", "RENDER_ATTACHMENT and COPY_DST")
    });
    let flat = textures::create(&gpu, photo, 1, plain);
    submit(&gpu, |encoder| {
        refused(gpu.generate_mipmaps(encoder, &flat), "tensor", "only one; create it with up to 7")
    });
    let job = Job::pyramid(Reduce::Avg, photo, photo.mip_level(1)).unwrap();
    refused(job.with_level_count(7), "tensor", "has 1 to 6, not 7");
    refused(Job::pyramid(Reduce::Avg, cube, cube.mip_level(1).with_layers(1)), "tensor", "the input has 6");
}

#[test]
fn the_mipmaps_of_an_srgb_texture_are_each_the_mean_of_the_stored_light_above() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(9));
    let info = TextureInfo::new(Rgba8UnormSrgb, 75, 40);
    let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    let texture = textures::create(&gpu, info, 7, usage);
    textures::write(&gpu, &texture, &(0..75 * 40 * 4).map(|_| rng.u8(..)).collect::<Vec<_>>());
    submit(&gpu, |encoder| gpu.generate_mipmaps(encoder, &texture).unwrap());
    let light = |(at, &byte): (usize, &u8)| match f32::from(byte) / 255.0 {
        alpha if at % 4 == 3 => alpha,
        dark @ ..=0.04045 => dark / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    };
    for level in 1..7 {
        let (above, size) = (info.mip_level(level - 1), info.mip_level(level));
        let values: Vec<_> =
            textures::read(&gpu, &texture, level - 1).iter().enumerate().map(light).collect();
        let view = TensorView::new(&values, [1, above.height() as usize, above.width() as usize, 4]).unwrap();
        let op = Pool::avg(Window::area([size.height(), size.width()])).layout(Layout::ChannelsLast);
        let want = data::values(&reference().run_blocking(&op, view).unwrap().values);
        for (at, (got, want)) in textures::read(&gpu, &texture, level).into_iter().zip(want).enumerate() {
            let want = if at % 4 == 3 { 255.0 * want } else { to_srgb(want) };
            // A device may decode sRGB half a step out, as Direct3D allows.
            assert!((f64::from(got) - want).abs() <= 1.0, "level {level}: {got}, not {want}");
        }
    }
}

#[test]
fn an_srgb_pyramid_averages_each_level_in_linear_light() {
    let gpu = gpu();
    let info = TextureInfo::new(Rgba8UnormSrgb, 4, 1);
    let input = textures::input(&gpu, info, &[[0; 8], [255; 8]].concat());
    let pyramid = gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, height: 1, depth_or_array_layers: 1 },
        mip_level_count: 2,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: TextureUsages::STORAGE_BINDING | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC,
        view_formats: &[wgpu::TextureFormat::Rgba8UnormSrgb],
        texture_binding_view_dimension: None,
    });
    let job = Job::pyramid(Reduce::Avg, info, info.mip_level(1)).unwrap();
    run(&gpu, &job, Bindings::new().input(&input).output(&pyramid));
    assert_eq!(textures::read(&gpu, &pyramid, 1), [188, 188, 188, 128]);
}

#[test]
fn the_last_level_has_the_mean_or_the_total_wherever_a_bright_spot_is() {
    let (gpu, info) = (gpu(), TextureInfo::new(R32Float, 1920, 1080));
    let pyramid = textures::pyramid(&gpu, info.mip_level(1));
    let last = |reduce, texels: &[f32]| {
        let input = textures::input(&gpu, info, bytemuck::cast_slice(texels));
        let job = Job::pyramid(reduce, info, info.mip_level(1)).unwrap();
        run(&gpu, &job, Bindings::new().input(&input).output(&pyramid));
        decode(DType::F32, &textures::read(&gpu, &pyramid, 9))[0]
    };
    for (left, top) in [(0, 0), (952, 532), (630, 350), (1904, 1064)] {
        let is_bright =
            |at: usize| (left..left + 16).contains(&(at % 1920)) && (top..top + 16).contains(&(at / 1920));
        let texels: Vec<_> = (0..1920 * 1080).map(|at| f32::from(is_bright(at))).collect();
        let ratio = last(Reduce::Avg, &texels) / (256.0 / 2_073_600.0);
        assert!((ratio - 1.0).abs() < 1e-5, "{ratio} at {left}, {top}");
    }
    let total = last(Reduce::Sum, &vec![1.0; 1920 * 1080]);
    assert!((total / 2_073_600.0 - 1.0).abs() < 1e-6, "{total}");
}

#[test]
fn a_texture_that_was_made_for_srgb_stays_srgb() {
    let (gpu, info) = (gpu(), TextureInfo::new(Rgba8UnormSrgb, 2, 2));
    let copy = |info: TextureInfo, from: Resource<'_>| {
        let job =
            Job::from_texture(&Pool::avg(1), info).unwrap().with_output_texture(Rgba8UnormSrgb).unwrap();
        let into = gpu.create_texture(job.output_texture().unwrap(), 2).unwrap();
        run(&gpu, &job, Bindings::new().input(from).output(&into));
        into
    };
    let between = copy(info, (&textures::input(&gpu, info, &[128; 16])).into());
    let last = copy((&between).into(), (&between).into());
    assert_eq!(textures::read(&gpu, last.raw(), 0), [128; 16]);

    textures::write(&gpu, last.raw(), &[[0, 0, 0, 255], [255; 4], [255; 4], [0, 0, 0, 255]].concat());
    submit(&gpu, |encoder| gpu.generate_mipmaps_of(encoder, &last, Reduce::Avg).unwrap());
    assert_eq!(textures::read(&gpu, last.raw(), 1), [188, 188, 188, 255]);
}

#[test]
fn straight_alpha_weights_every_level() {
    let gpu = gpu();
    for (format, width) in [(Rgba8Unorm, 4), (Rgba8UnormSrgb, 4), (Rgba8Unorm, 7)] {
        let info = TextureInfo::new(format, width, 1).with_straight_alpha();
        let texture = gpu.create_texture(info, 3).unwrap();
        textures::write(
            &gpu,
            texture.raw(),
            &[vec![0, 255, 0, 255], [200, 9, 9, 0].repeat(width as usize - 1)].concat(),
        );
        submit(&gpu, |encoder| gpu.generate_mipmaps_of(encoder, &texture, Reduce::Avg).unwrap());
        let last = textures::read(&gpu, texture.raw(), 2);
        assert!(
            last[..3] == [0, 255, 0] && (f64::from(last[3]) - 255.0 / f64::from(width)).abs() <= 1.0,
            "{last:?}"
        );
    }
}

#[test]
fn in_compatibility_mode_no_dispatch_has_two_levels_of_a_pyramid() {
    let (target, base) = (Target::default().in_compatibility_mode(), TextureInfo::new(Rgba8Unorm, 300, 200));
    let program =
        Program::new(&Job::pyramid(Reduce::Avg, base, base.mip_level(1)).unwrap(), &target).unwrap();
    assert!(program.dispatches().iter().all(|dispatch| dispatch.textures().len() == 1));
    let (depth, srgb) = (base.with_format(Depth32Float), base.with_format(Rgba8UnormSrgb));
    for job in [
        Job::min_max_pyramid(depth, base.with_format(Rg32Float)),
        Job::pyramid(Reduce::Avg, srgb, srgb.mip_level(1)),
    ] {
        let error = gpu().with_target(target.clone()).check(&job.unwrap()).unwrap_err();
        assert!(error.to_string().contains("compatibility mode"), "{error}");
    }
}
