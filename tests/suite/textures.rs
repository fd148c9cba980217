//! Textures in, and tensors and textures out, against the reference.

use fastrand::Rng;
use wgpu_pooling::TexelFormat::*;
use wgpu_pooling::wgpu::{self, TextureUsages};
use wgpu_pooling::{
    Bindings, CpuPrepared, DType, DeviceClass, Family, GpuPooler, Job, Layout, Pool, Reduce, Resource, Slot,
    Target, TensorView, TexelFormat, TextureInfo, Window,
};

use crate::support::draw::{self, setting};
use crate::support::textures::{self, compare, decode, random, refused, run, to_srgb};
use crate::support::{data, depth, download, forced, gpu, reference, upload};

/// Pools a random texture into a tensor or a texture of the same format, and checks the result.
fn check(gpu: &GpuPooler, rng: &mut Rng, op: &Pool, info: TextureInfo, into_texture: bool) -> Vec<Family> {
    let texels = random(rng, info);
    let input = textures::input(gpu, info, &texels);
    let job = Job::from_texture(op, info).unwrap();
    let job = job.clone().with_output_texture(info.format()).ok().filter(|_| into_texture).unwrap_or(job);
    let [buffer, indices] = [Slot::Output, Slot::Indices]
        .map(|slot| Some(upload(gpu, &vec![0xAB; job.buffer_size(slot)? as usize])));
    let texture = job.output_texture().map(|info| textures::output(gpu, info));

    let output = texture.as_ref().map(Resource::from).or(buffer.as_ref().map(Resource::from)).unwrap();
    let bindings = Bindings::new().input(&input).output(output);
    let families = run(gpu, &job, indices.iter().fold(bindings, Bindings::indices));

    let bytes = texture.map_or_else(|| download(gpu, &buffer.unwrap()), |it| textures::read(gpu, &it, 0));
    let values = &decode(job.output().dtype(), &bytes)[..job.output().element_count() as usize];
    compare(job.op(), info, &texels, values, indices.map(|buffer| download(gpu, &buffer)).as_deref());
    families
}

const FORMATS: [TexelFormat; 9] =
    [Rgba8Unorm, Rgba16Float, Rgba32Float, R32Float, R8Unorm, R16Float, Rg8Unorm, Rg16Float, Rg32Float];

fn random_problems(family: Family) {
    let (mut count, mut ran) = (0, 0);
    for number in depth::sample(0..72 * setting("POOLING_SCALE") as usize, 11) {
        count += 1;
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | (family as u64) << 32 | number as u64);
        let format = FORMATS[number % 9];
        let (op, info) = draw::texture_problem(&mut rng, family, format);
        let info = info.with_layers(*rng.choice(&[1, 1, 3]).unwrap());
        let gpu = forced(DeviceClass::ALL[number / 4 % 2], family);
        ran += u64::from(check(&gpu, &mut rng, &op, info, number / 8 % 2 == 0).contains(&family));
    }
    assert!(ran * 2 > count, "only {ran} of {count} problems ran on the {family} family");
}

#[test]
fn general_kernels_pool_random_textures() {
    random_problems(Family::General);
}

#[test]
fn tiled_kernels_pool_random_textures() {
    random_problems(Family::Tiled);
}

#[test]
fn separable_kernels_pool_random_textures() {
    random_problems(Family::Separable);
}

#[test]
fn reduce_kernels_pool_random_textures() {
    random_problems(Family::Reduce);
}

#[test]
fn every_family_pools_random_volumes_and_textures_of_integers() {
    let integers: Vec<_> = TexelFormat::ALL
        .iter()
        .filter(|format| format.name().ends_with("int") && **format != Rgb10a2Uint)
        .collect();
    for number in depth::sample(0..288 * setting("POOLING_SCALE") as usize, 11) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | 9 << 32 | number as u64);
        let (family, rank) = (Family::ALL[number % 4], 2 + number / 4 % 2);
        let format =
            if rank == 3 && rng.bool() { *rng.choice(&FORMATS).unwrap() } else { *integers[number / 8 % 18] };
        let (op, info) = draw::texture_problem_in(&mut rng, family, format, rank);
        let (gpu, into_texture) = (forced(*rng.choice(DeviceClass::ALL).unwrap(), family), rng.bool());
        // A sum that is written to a texture saturates in its format, and no longer has the reference's type.
        check(
            &gpu,
            &mut rng,
            &op,
            info,
            into_texture && Job::from_texture(&op, info).unwrap().output().dtype() == textures::dtype(format),
        );
    }
}

#[test]
fn packed_formats_give_each_of_their_channels() {
    let gpu = gpu();
    let texels: [(_, u32, &[f32]); 4] = [
        (Rg11b10Ufloat, 0x3c0 | 0x420 << 11 | 0x1c0 << 22, &[1.0, 3.0, 0.5]),
        (Rgb9e5Ufloat, 256 | 384 << 9 | 64 << 18 | 17 << 27, &[2.0, 3.0, 0.5]),
        (Rgb10a2Unorm, 1023 | 341 << 10 | 1 << 30, &[1.0, 1.0 / 3.0, 0.0, 1.0 / 3.0]),
        (Rgb10a2Uint, 1023 | 341 << 10 | 2 << 30, &[1023.0, 341.0, 0.0, 2.0]),
    ];
    for (format, texel, want) in texels {
        let got = seen(&gpu, &textures::input(&gpu, TextureInfo::new(format, 1, 1), &texel.to_le_bytes()));
        assert!(
            got.len() == want.len() && got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-6),
            "{format}: {got:?}"
        );
    }
}

#[test]
fn a_multisampled_texture_is_pooled_over_its_samples_too() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(8));
    let info = TextureInfo::new(Depth32Float, 21, 10).with_samples(4);
    let drawn: Vec<_> = (0..21 * 10 * 4).map(|_| rng.f32()).collect();
    let texture = textures::input(&gpu, info, bytemuck::cast_slice(&drawn));
    assert_eq!(TextureInfo::try_from(&texture), Ok(info));
    let of_samples = |reduce, window: [u32; 2]| {
        let op = Pool::new(reduce, [window[0], window[1], 4]);
        data::values(
            &reference()
                .run_blocking(&op, TensorView::new(&drawn, [1, 1, 10, 21, 4]).unwrap())
                .unwrap()
                .values,
        )
    };
    for reduce in [Reduce::Max, Reduce::Min, Reduce::Avg, Reduce::Sum] {
        let (job, output) =
            (Job::from_texture(&Pool::new(reduce, [2, 3]), info).unwrap(), upload(&gpu, &[0; 4 * 35]));
        run(&gpu, &job, Bindings::new().input(&texture).output(&output));
        let got = decode(DType::F32, &download(&gpu, &output));
        assert!(
            got.iter().zip(of_samples(reduce, [2, 3])).all(|(got, want)| (got - want).abs() < 1e-5),
            "{reduce}"
        );
    }
    let first = info.mip_level(1).with_format(Rg32Float);
    let pyramid = textures::pyramid(&gpu, first);
    run(&gpu, &Job::min_max_pyramid(info, first).unwrap(), Bindings::new().input(&texture).output(&pyramid));
    let ends = [Reduce::Min, Reduce::Max].map(|reduce| of_samples(reduce, [10, 21])[0]);
    assert_eq!(decode(DType::F32, &textures::read(&gpu, &pyramid, 3)), ends);

    refused(Job::from_texture(&Pool::median(3), info), "descriptor", "max, min, avg or sum");
    refused(Job::from_texture(&Pool::argmax(2), info), "descriptor", "indices");
    let plain = gpu.prepare(&Job::from_texture(&Pool::max(2), info.with_samples(1)).unwrap()).unwrap();
    let output = upload(&gpu, &[0; 200]);
    refused(plain.bind(Bindings::new().input(&texture).output(&output)), "binding", "with 4 samples");
}

#[test]
fn a_volume_keeps_its_depth_and_gives_the_least_and_the_most_of_each_brick() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(9));
    for format in [R8Unorm, R16Sint, R32Float] {
        let info = TextureInfo::new(format, 24, 16).with_depth(32);
        let texels: Vec<_> =
            (0..24 * 16 * 32 * textures::dtype(format).size()).map(|_| rng.u8(..) & 0xbf).collect();
        let texture = textures::input(&gpu, info, &texels);
        assert_eq!(TextureInfo::try_from(&texture), Ok(info));
        let bricks = gpu.create_texture(info.mip_level(3).with_format(Rg32Float), 3).unwrap();
        run(
            &gpu,
            &Job::min_max_pyramid(info, bricks.info()).unwrap(),
            Bindings::new().input(&texture).output(&bricks),
        );

        let values = seen(&gpu, &texture);
        for (level, size) in [(0, [4, 2, 3]), (2, [1; 3])] {
            let [lows, highs] = [Reduce::Min, Reduce::Max].map(|reduce| {
                let volume = TensorView::new(&values, [1, 1, 32, 16, 24]).unwrap();
                data::values(
                    &reference().run_blocking(&Pool::new(reduce, Window::area(size)), volume).unwrap().values,
                )
            });
            let (got, want) =
                (decode(DType::F32, &textures::read(&gpu, bricks.raw(), level)), lows.into_iter().zip(highs));
            assert_eq!(got.len(), 2 * want.len());
            // A byte's real value is the device's own.
            assert!(
                got.chunks(2)
                    .zip(want)
                    .all(|(got, want)| (got[0] - want.0).abs().max((got[1] - want.1).abs()) < 1e-7),
                "{format}"
            );
        }
    }
}

#[test]
fn what_no_texture_can_be_or_hold_is_refused_by_name() {
    let labels = TextureInfo::new(R16Uint, 8, 8);
    let job = |info| Job::from_texture(&Pool::max(2), info);
    refused(job(labels.with_depth(4).with_layers(2)), "tensor", "only one of layered, 3D");
    refused(job(labels.with_samples(4)), "tensor", "integers");
    assert!(job(labels).unwrap().with_output_texture(R32Uint).is_ok());
    refused(job(labels).unwrap().with_output_texture(R32Sint), "tensor", "plain integers of its sign");
    refused(
        job(labels.with_format(R8Unorm)).unwrap().with_output_texture(R32Uint),
        "tensor",
        "plain integers",
    );
    refused(gpu().check(&job(TextureInfo::external(8, 8)).unwrap()), "tensor", "external");
}

#[test]
fn a_job_that_is_cut_into_pieces_reads_and_writes_the_right_texels() {
    let gpu = gpu().with_target(Target::default().with_max_storage_buffer_binding_size(4096));
    let mut rng = Rng::with_seed(1);
    for (format, layout) in [
        (Rgba32Float, Layout::ChannelsFirst),
        (Rgba8Unorm, Layout::ChannelsLast),
        (R32Float, Layout::ChannelsFirst),
    ] {
        let (op, info) =
            (Pool::argmax([2, 3]).stride(1).layout(layout), TextureInfo::new(format, 67, 41).with_layers(2));
        for into_texture in [false, true] {
            assert!(check(&gpu, &mut rng, &op, info, into_texture).len() > 1);
        }
    }
}

fn seen(gpu: &GpuPooler, texture: &wgpu::Texture) -> Vec<f32> {
    textures::seen(gpu, texture.try_into().unwrap(), texture, 0)
}

#[test]
fn bgra_gives_red_first_and_srgb_gives_linear_light_with_plain_alpha() {
    let gpu = gpu();
    let bytes: Vec<_> = (0..=255_u8).flat_map(|step| [step, 255 - step, step / 3, step]).collect();
    for format in [Rgba8Unorm, Bgra8Unorm, Rgba8UnormSrgb, Bgra8UnormSrgb] {
        let values = seen(&gpu, &textures::input(&gpu, TextureInfo::new(format, 32, 8), &bytes));
        let order = if format.name().starts_with("bgra") { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
        for (number, &value) in values.iter().enumerate() {
            let encoded = format.name().ends_with("srgb") && number % 4 < 3;
            let step = if encoded { to_srgb(value.into()) } else { 255.0 * f64::from(value) };
            assert_eq!(
                step.round(),
                f64::from(bytes[number / 4 * 4 + order[number % 4]]),
                "{format} {number}"
            );
        }
    }
}

#[test]
fn srgb_black_and_white_average_to_half_the_light() {
    let gpu = gpu();
    let info = TextureInfo::new(Rgba8UnormSrgb, 2, 1);
    let input = textures::input(&gpu, info, &[0, 255, 77, 0, 255, 255, 77, 250]);
    let job =
        Job::from_texture(&Pool::avg([1, 2]), info).unwrap().with_output_texture(Rgba8UnormSrgb).unwrap();
    let output = textures::output(&gpu, TextureInfo::new(Rgba8Unorm, 1, 1));
    run(&gpu, &job, Bindings::new().input(&input).output(&output));
    assert_eq!(textures::read(&gpu, &output, 0), [188, 255, 77, 125]);
}

#[test]
fn half_float_textures_keep_infinities_and_nans_in_their_own_channels() {
    let (gpu, info) = (gpu(), TextureInfo::new(Rgba32Float, 2, 1));
    let texels = [f32::INFINITY, 1.0, -f32::INFINITY, 65504.0, f32::NAN, 1.0, -1e9, 0.0];
    let input = textures::input(&gpu, info, bytemuck::bytes_of(&texels));
    let job = Job::from_texture(&Pool::max(1), info).unwrap().with_output_texture(Rgba16Float).unwrap();
    let output = textures::output(&gpu, info.with_format(Rgba16Float));
    run(&gpu, &job, Bindings::new().input(&input).output(&output));
    let stored = decode(DType::F16, &textures::read(&gpu, &output, 0));
    assert_eq!(format!("{stored:?}"), "[inf, 1.0, -inf, 65504.0, NaN, 1.0, -inf, 0.0]");
}

#[test]
fn any_colour_format_pools_into_any_other() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(2));
    let formats = [Rgba8Unorm, Rgba8UnormSrgb, Rgba16Float, Rgba32Float];
    for from in formats {
        let info = TextureInfo::new(from, 21, 13);
        let mut light = || rng.f32() * 1.4 - 0.2;
        let texel = |_| match from {
            Rgba16Float => wgpu_pooling::half::f16::from_f32(light()).to_le_bytes().to_vec(),
            Rgba32Float => light().to_le_bytes().to_vec(),
            _ => vec![(light() * 255.0) as u8],
        };
        let input = textures::input(&gpu, info, &(0..21 * 13 * 4).flat_map(texel).collect::<Vec<_>>());
        let values = seen(&gpu, &input);
        for (to, op) in formats.into_iter().flat_map(|to| [(to, Pool::avg([2, 3])), (to, Pool::max([2, 3]))])
        {
            let job = Job::from_texture(&op, info).unwrap().with_output_texture(to).unwrap();
            let stored = if to == Rgba8UnormSrgb { Rgba8Unorm } else { to };
            let output = textures::output(&gpu, job.output_texture().unwrap().with_format(stored));
            run(&gpu, &job, Bindings::new().input(&input).output(&output));

            let want = reference().run_blocking(job.op(), TensorView::new(&values, [1, 13, 21, 4]).unwrap());
            let dtype = textures::dtype(stored);
            let got = decode(dtype, &textures::read(&gpu, &output, 0));
            for (number, (got, want)) in got.into_iter().zip(data::values(&want.unwrap().values)).enumerate()
            {
                let want = match to {
                    Rgba8UnormSrgb if number % 4 < 3 => to_srgb(want.clamp(0.0, 1.0)),
                    Rgba8UnormSrgb | Rgba8Unorm => 255.0 * want.clamp(0.0, 1.0),
                    _ => want,
                };
                let slack = 0.501 * data::last_place(dtype, want) + 1e-6;
                assert!((got - want).abs() <= slack, "{from} to {to}, element {number}: {got}, not {want}");
            }
        }
    }
}

fn depths(rng: &mut Rng, info: TextureInfo) -> Vec<f32> {
    (0..info.width() * info.height()).map(|_| rng.f32()).collect()
}

#[test]
fn depth_formats_give_their_depth() {
    let gpu = gpu();
    // The one that is left out needs a device feature.
    for (format, bits) in
        [(Depth16Unorm, 15), (Depth24Plus, 22), (Depth24PlusStencil8, 22), (Depth32Float, 60)]
    {
        let info = TextureInfo::new(format, 19, 7);
        let drawn = depths(&mut Rng::with_seed(3), info);
        let values = seen(&gpu, &textures::input(&gpu, info, bytemuck::cast_slice(&drawn)));
        assert_eq!(values.len(), drawn.len());
        assert!(
            values.iter().zip(&drawn).all(|(got, want)| (got - want).abs() <= 0.5_f32.powi(bits)),
            "{format}"
        );
    }
}

#[test]
fn views_pool_one_level_of_a_pyramid_into_another() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(6));
    let info = TextureInfo::new(Rgba8Unorm, 10, 6);
    let (texture, texels) = (textures::pyramid(&gpu, info), random(&mut rng, info));
    textures::write(&gpu, &texture, &texels);
    let [first, second] = [0, 1].map(|base_mip_level| {
        texture.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    });
    let job = Job::from_texture(&Pool::min(2), info).unwrap().with_output_texture(Rgba8Unorm).unwrap();
    run(&gpu, &job, Bindings::new().input(&first).output(&second));
    compare(job.op(), info, &texels, &decode(DType::U8, &textures::read(&gpu, &texture, 1)), None);
}

#[test]
fn jobs_that_textures_cant_do_are_refused_by_name() {
    let info = TextureInfo::new(Rgba8Unorm, 8, 8);
    let job = |op: Pool| Job::from_texture(&op, info).unwrap();
    refused(
        TexelFormat::try_from(wgpu::TextureFormat::Stencil8),
        "tensor",
        "Stencil8 is not one of rgba8unorm",
    );
    refused(job(Pool::max(2)).with_output_texture(R8Unorm), "tensor", "r8unorm can only be an input");
    refused(
        job(Pool::max(2)).with_output_texture(R32Float),
        "tensor",
        "rgba8unorm has 4 channels, and r32float 1",
    );
    refused(
        job(Pool::max(2).output_type(DType::F32)).with_output_texture(Rgba8Unorm),
        "descriptor",
        "outputType",
    );
    refused(job(Pool::argmax(2)).with_output_texture(Rgba8Unorm), "descriptor", "channelsLast");
    let pyramid = Job::pyramid(Reduce::Avg, info, info.mip_level(1)).unwrap();
    let view = job(Pool::max(2)).with_output(&job(Pool::max(2)).output().clone().with_offset(4)).unwrap();
    for job in [pyramid, view] {
        refused(job.with_output_texture(Rgba8Unorm), "tensor", "the job has one already");
    }
    refused("stencil8".parse::<TexelFormat>(), "tensor", "\"stencil8\" is not one of");
    refused(Job::from_texture(&Pool::max([2, 2, 2]), info), "descriptor", "window");
    refused(CpuPrepared::new(&job(Pool::max(2))), "tensor", "it is a texture, and the CPU back end");
    refused(job(Pool::max(2)).region(&[0..1, 0..1, 0..1, 0..1]), "tensor", "it is a texture");
}

#[test]
fn textures_that_dont_suit_their_job_are_refused_by_name() {
    let gpu = gpu();
    let (info, half) = (TextureInfo::new(R32Float, 8, 6), TextureInfo::new(R32Float, 4, 3));
    let [input, output] = [info, half].map(|info| textures::output(&gpu, info));
    let bind = |job: &Job, input: Resource<'_>, output: Resource<'_>| {
        gpu.prepare(job).unwrap().bind(Bindings::new().input(input).output(output))
    };
    let single = Job::from_texture(&Pool::max(2), info).unwrap().with_output_texture(R32Float).unwrap();
    let pyramid = Job::pyramid(Reduce::Max, info, half).unwrap();
    let made = |info, levels, usage| textures::create(&gpu, info, levels, usage);
    let (sampled, stored) = (TextureUsages::TEXTURE_BINDING, TextureUsages::STORAGE_BINDING);

    let wrong_inputs = [
        (made(info, 1, stored), "input: its texture lacks TEXTURE_BINDING usage"),
        (made(half, 1, sampled), "the job is for 8x6 r32float, but the texture is 4x3 r32float"),
        (made(info.with_format(Rgba8Unorm), 1, sampled), "but the texture is 8x6 rgba8unorm"),
    ];
    for (texture, words) in &wrong_inputs {
        refused(bind(&single, texture.into(), (&output).into()), "binding", words);
    }
    let wrong_pyramids = [
        (made(half, 3, sampled), "output: its texture lacks STORAGE_BINDING usage"),
        (made(half, 3, stored), "output: its texture lacks TEXTURE_BINDING usage"),
        (made(half, 2, sampled | stored), "needs 3 mip levels to reach 1x1, and has 2"),
    ];
    for (texture, words) in &wrong_pyramids {
        refused(bind(&pyramid, (&input).into(), texture.into()), "binding", words);
    }
    let buffer = upload(&gpu, &[0; 256]);
    refused(bind(&single, (&buffer).into(), (&output).into()), "binding", "input: this job needs a texture");
    refused(bind(&single, Resource::mip_level(&input, 9), (&output).into()), "binding", "no mip level 9");
    let same = Job::from_texture(&Pool::max(1), info).unwrap().with_output_texture(R32Float).unwrap();
    refused(bind(&same, (&input).into(), (&input).into()), "binding", "it overlaps the input");
    let (plain, srgb) = (info.with_format(Rgba8Unorm), info.with_format(TexelFormat::Rgba8UnormSrgb));
    let (job, texture) = (Job::from_texture(&Pool::max(4), srgb).unwrap(), made(plain, 1, sampled));
    refused(
        bind(&job, (&texture).into(), (&buffer).into()),
        "binding",
        "view_formats must list rgba8unorm-srgb",
    );
    assert!(bind(&single, (&input).into(), (&output).into()).is_ok());

    let levels = bind(&pyramid, (&input).into(), (&textures::pyramid(&gpu, half)).into());
    match gpu.device().adapter_info().backend {
        wgpu::Backend::Gl => {
            refused(levels, "binding", "GL back end, its texture must have only one mip level")
        }
        _ => assert!(levels.is_ok()),
    }
}
