//! Tensors pooled into textures, and textures that change on every frame.

use std::mem::ManuallyDrop;

use fastrand::Rng;
use wgpu_pooling::TexelFormat::*;
use wgpu_pooling::{
    Bindings, CpuPrepared, DType, DeviceClass, Family, GpuPooler, Job, Layout, Paint, Pool, Slot, Target,
    TensorInfo, TensorView, TexelFormat, TextureInfo, wgpu,
};

use crate::support::draw::{self, setting};
use crate::support::harness::Problem;
use crate::support::textures::{self, decode, refused, run};
use crate::support::{data, depth, forced, gpu, open_with, reference, submit, upload};

/// The bytes of the texture that `job` makes from a buffer.
fn paint(gpu: &GpuPooler, job: &Job, bytes: &[u8]) -> Vec<u8> {
    let info = job.output_texture().unwrap();
    let stored = wgpu::TextureFormat::from(info.format()).remove_srgb_suffix();
    let texture = textures::output(gpu, info.with_format(stored.try_into().unwrap()));
    run(gpu, job, Bindings::new().input(&upload(gpu, bytes)).output(&texture));
    textures::read(gpu, &texture, 0)
}

#[test]
fn every_family_pools_random_tensors_of_either_layout_into_textures() {
    for number in depth::sample(0..160 * setting("POOLING_SCALE") as usize, 7) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number as u64);
        let (family, format) =
            (Family::ALL[number % 4], [Rgba8Unorm, Rgba16Float, Rgba32Float, R32Float][number / 4 % 4]);
        let (op, size) = std::iter::repeat_with(|| draw::texture_problem(&mut rng, family, format))
            .find(|(op, _)| {
                op.get_indices().is_none()
                    && op.get_min_count().is_none()
                    && op.get_output_type().is_none()
                    && op.get_output_quantization().is_none()
            })
            .unwrap();
        let channels = if format == R32Float { 1 } else { *rng.choice(&[1, 3, 4]).unwrap() };
        let mut shape =
            draw::shaped(op.get_layout(), channels, &[size.height() as usize, size.width() as usize]);
        shape[0] = rng.usize(1..3);
        let texel = textures::tensor(size, Layout::ChannelsLast);
        let info = texel
            .quantization()
            .into_iter()
            .fold(TensorInfo::new(texel.dtype(), shape), TensorInfo::with_quantization);
        let (bytes, job) = (data::random(&mut rng, &info, false), Job::forward(&op, &info).unwrap());
        let job = match channels < textures::channels(format) - 1 {
            true => job.with_output_texture_as(format, Paint::Grey),
            false => job.with_output_texture(format),
        };
        let job = job.unwrap();
        let texels =
            decode(info.dtype(), &paint(&forced(DeviceClass::ALL[number / 16 % 2], family), &job, &bytes));
        let values: Vec<_> =
            texels.chunks(textures::channels(format)).flat_map(|texel| &texel[..channels]).copied().collect();
        Problem::new(job.op().clone(), job.input().clone()).instance(&mut rng).with_input(&bytes).compare(
            &values,
            None,
            family.name(),
        );
    }
}

#[test]
fn a_painted_range_stretches_results_before_they_are_rounded() {
    let (gpu, mask) = (gpu(), TensorInfo::new(DType::U8, [1, 1, 1, 12]));
    let bytes = [0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 7];
    let alpha = |job: &Job| job.clone().with_output_texture_as(Rgba8Unorm, Paint::Alpha).unwrap();
    let alphas = |job: Job| paint(&gpu, &job, &bytes).into_iter().skip(3).step_by(4).collect::<Vec<_>>();
    let feather = Job::forward(&Pool::avg([1, 3]), &mask).unwrap();
    assert_eq!(alphas(alpha(&feather).with_painted_range(0, 1).unwrap()), [0, 85, 170, 255]);
    assert_eq!(alphas(alpha(&feather).with_painted_range(1, 0).unwrap()), [255, 170, 85, 0]);
    let opened =
        Job::chain(&[Pool::new(wgpu_pooling::Reduce::Open, [1, 3]), Pool::avg([1, 3])], &mask).unwrap();
    assert_eq!(alphas(alpha(&opened).with_painted_range(0, 1).unwrap()), [0, 0, 170, 255]);
    let halves = feather
        .clone()
        .with_output_texture_as(Rgba16Float, Paint::Alpha)
        .unwrap()
        .with_painted_range(-1, 3)
        .unwrap();
    let got: Vec<_> =
        decode(DType::F16, &paint(&gpu, &halves, &bytes)).into_iter().skip(3).step_by(4).collect();
    assert!(
        got.iter().zip([0.25, 1.0 / 3.0, 5.0 / 12.0, 1.0]).all(|(got, want)| (got - want).abs() < 3e-4),
        "{got:?}"
    );

    refused(feather.clone().with_painted_range(0, 1), "tensor", "with an output texture");
    for high in [0.0, f64::NAN, f64::INFINITY] {
        refused(alpha(&feather).with_painted_range(0, high), "tensor", "must be finite, and differ");
    }
}

#[test]
fn a_mask_of_any_type_is_written_as_grey_or_as_alpha() {
    let gpu = gpu();
    for dtype in data::gpu_types() {
        let info = TensorInfo::new(dtype, [1, 1, 1, 9]);
        let one = if dtype == DType::U8 { 255.0 } else { 1.0 };
        let bytes = [0.0, 0.0, 0.0, 0.0, one, one, one, one, one]
            .map(|value| data::bits_of(dtype, value.into()).to_le_bytes()[..dtype.size()].to_vec());
        let bytes = [bytes.concat(), vec![0; 3]].concat();
        let job = Job::forward(&Pool::avg([1, 3]), &info).unwrap();
        let painted =
            |format, how| paint(&gpu, &job.clone().with_output_texture_as(format, how).unwrap(), &bytes);
        assert_eq!(
            painted(Rgba8Unorm, Paint::Grey),
            [[0, 0, 0, 255], [170, 170, 170, 255], [255; 4]].concat(),
            "{dtype}"
        );
        assert_eq!(
            painted(Rgba8Unorm, Paint::Alpha),
            [[0; 4], [0, 0, 0, 170], [0, 0, 0, 255]].concat(),
            "{dtype}"
        );
        if dtype == DType::F32 {
            assert_eq!(painted(Rgba8UnormSrgb, Paint::Grey)[4..8], [213, 213, 213, 255]);
            assert_eq!(painted(Rgba8UnormSrgb, Paint::Alpha)[4..8], [0, 0, 0, 170]);
        }
    }
}

#[test]
fn three_planes_are_opaque_even_in_pieces() {
    let (info, op) = (TensorInfo::new(DType::U8, [1, 3, 70, 41]), Pool::max(3).stride(1));
    let bytes = data::random(&mut Rng::with_seed(1), &info, true);
    let job = Job::forward(&op, &info).unwrap().with_output_texture(Rgba8Unorm).unwrap();
    let want = reference()
        .run_blocking(job.op(), TensorView::from_bytes(&bytes, job.input().clone()).unwrap())
        .unwrap();
    let want: Vec<_> =
        want.values.as_bytes().chunks(3).flat_map(|rgb| [rgb[0], rgb[1], rgb[2], 255]).collect();
    for binding in [1 << 20, 8000] {
        assert_eq!(
            paint(
                &gpu().with_target(Target::default().with_max_storage_buffer_binding_size(binding)),
                &job,
                &bytes
            ),
            want
        );
    }
}

#[test]
fn bgra_is_written_where_the_device_can_and_refused_by_name_elsewhere() {
    let job = Job::forward(&Pool::max(1), &TensorInfo::new(DType::U8, [1, 4, 1, 1]))
        .unwrap()
        .with_output_texture(Bgra8Unorm)
        .unwrap();
    refused(gpu().prepare(&job), "tensor", "BGRA8UNORM_STORAGE");
    // It is never dropped, because on GL that would take state away from the other tests' devices.
    let best = ManuallyDrop::new(open_with(wgpu::Features::BGRA8UNORM_STORAGE, wgpu::Limits::default()));
    match best.device().features().contains(wgpu::Features::BGRA8UNORM_STORAGE) {
        true => assert_eq!(paint(&best, &job, &[1, 2, 3, 4]), [3, 2, 1, 4]),
        false => refused(best.prepare(&job), "tensor", "BGRA8UNORM_STORAGE"),
    }
}

#[test]
fn a_bound_job_takes_a_new_texture_for_each_frame_and_keeps_its_own_after_a_refusal() {
    let gpu = gpu();
    let (info, size) = (TextureInfo::new(R8Unorm, 40, 30), TextureInfo::new(Rgba8Unorm, 40, 30));
    // It has two passes, of which one has each texture.
    let job = Job::from_texture(&Pool::min(21).stride(1).padding(10), info)
        .unwrap()
        .with_output_texture_as(Rgba8Unorm, Paint::Alpha)
        .unwrap();
    let masks = [7, 9].map(|value| textures::input(&gpu, info, &[value; 1200]));
    let frames = [(); 3].map(|()| textures::output(&gpu, size));
    let mut bound =
        gpu.prepare(&job).unwrap().bind(Bindings::new().input(&masks[0]).output(&frames[0])).unwrap();
    let compiled = gpu.cache_stats();
    submit(&gpu, |encoder| {
        bound.record(encoder);
        bound.set_texture(Slot::Output, &frames[1]).unwrap();
        bound.record(encoder);
        bound.set_texture(Slot::Input, &masks[1]).unwrap();
        bound.set_texture(Slot::Output, &frames[2]).unwrap();
        let wrong = textures::output(&gpu, size.mip_level(1));
        refused(bound.set_texture(Slot::Output, &wrong), "binding", "the texture is 20x15");
        refused(bound.set_texture(Slot::Scratch, &frames[0]), "binding", "takes no texture");
        refused(bound.set_texture(Slot::Output, &upload(&gpu, &[0; 4])), "binding", "a buffer is no texture");
        bound.record(encoder);
    });
    assert_eq!(gpu.cache_stats(), compiled);
    for (frame, alpha) in frames.iter().zip([7, 7, 9]) {
        assert_eq!(textures::read(&gpu, frame, 0), [0, 0, 0, alpha].repeat(1200));
    }
}

#[test]
fn tensors_that_suit_no_texture_are_refused_by_name() {
    let job = |op: Pool, shape: &[usize]| Job::forward(&op, &TensorInfo::new(DType::I16, shape)).unwrap();
    let into = |shape: &[usize], format: TexelFormat| job(Pool::max(2), shape).with_output_texture(format);
    refused(into(&[1, 1, 8], R32Float), "tensor", "only a forward job in 2D");
    refused(into(&[0, 1, 8, 8], R32Float), "tensor", "no texture has 0 layers");
    refused(into(&[1, 1, 8, 8], Rgba8Unorm), "tensor", "write the one as grey or as alpha");
    refused(into(&[1, 5, 8, 8], Rgba8Unorm), "tensor", "the tensor has 5 channels, and rgba8unorm 4");
    refused(
        job(Pool::max(2), &[1, 4, 8, 8]).with_output_texture_as(Rgba8Unorm, Paint::Grey),
        "tensor",
        "four of one",
    );
    refused(job(Pool::max(2).nodata(0), &[1, 1, 8, 8]).with_output_texture(R32Float), "descriptor", "nodata");
    refused(
        CpuPrepared::new(&into(&[1, 1, 8, 8], R32Float).unwrap()),
        "tensor",
        "invalid output: it is a texture",
    );
}
