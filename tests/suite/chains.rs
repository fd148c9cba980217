//! Several steps as one job, and morphology, against the same steps taken one at a time.

use fastrand::Rng;
use serde_json::json;
use wgpu_pooling::{
    Bindings, CpuPrepared, DType, Footprint, Job, Layout, Output, Padding, Pool, Pooler, Reduce, Slices,
    Target, Tensor, TensorInfo, TensorView, TexelFormat, TextureInfo,
};

use crate::support::chunks::Chunks;
use crate::support::draw::{self, setting, shaped};
use crate::support::lines::{gives, line};
use crate::support::textures::{self, refused};
use crate::support::{data, depth, gpu, poolers, reference};

const MORPHOLOGY: [Reduce; 5] =
    [Reduce::Open, Reduce::Close, Reduce::Gradient, Reduce::Tophat, Reduce::Blackhat];

/// A step whose result on integers is exact.
fn step(rng: &mut Rng, rank: usize) -> Pool {
    let plain = [Reduce::Max, Reduce::Min, Reduce::Avg, Reduce::Median];
    let reduce = *rng.choice(&[&plain[..], &MORPHOLOGY].concat()).unwrap();
    let window: Vec<_> = (0..rank).map(|_| rng.u32(1..=[9, 6, 3][rank - 1])).collect();
    let mut op =
        json!({ "reduce": reduce.to_string(), "window": window, "dilation": rng.choice([1, 1, 1, 2]) });
    if rng.u8(..3) == 0 {
        op["footprint"] = draw::footprint(rng, &window);
    }
    if rng.u8(..3) == 0 {
        op["border"] = rng.choice([json!("edge"), json!("symmetric"), json!({ "constant": 3 })]).unwrap();
    }
    if !reduce.is_morphology() {
        (op["stride"], op["padding"]) = (json!(rng.choice([1, 1, 2, 3])), json!("same"));
    }
    Pool::from_json(&op.to_string()).unwrap()
}

fn problem(rng: &mut Rng) -> (Job, Vec<u8>) {
    loop {
        let (rank, layout) = (rng.usize(1..=3), *rng.choice(Layout::ALL).unwrap());
        let sizes: Vec<_> = (0..rank).map(|_| rng.usize(1..=[900, 50, 13][rank - 1])).collect();
        let dtype = *rng.choice(&[DType::U8, DType::I8, DType::U16, DType::I32]).unwrap();
        let input = TensorInfo::new(dtype, shaped(layout, rng.usize(1..=4), &sizes));
        let mut ops: Vec<_> = (0..rng.usize(1..=3)).map(|_| step(rng, rank)).collect();
        ops[0] =
            (rng.u8(..4) == 0).then_some(1).into_iter().fold(ops[0].clone().layout(layout), Pool::nodata);
        match Job::chain(&ops, &input) {
            Ok(job) if job.is_chain() => return (job, data::random(rng, &input, true)),
            _ => {}
        }
    }
}

fn one_at_a_time(job: &Job, input: &TensorView<'_>) -> Tensor {
    let run = |op, input: TensorView<'_>| reference().run_blocking(op, input).unwrap().values;
    let (first, rest) = job.ops().split_first().unwrap();
    rest.iter().fold(run(first, input.clone()), |tensor, op| run(op, (&tensor).into()))
}

#[test]
fn random_chains_give_what_their_steps_do_whole_in_slabs_and_within_a_budget() {
    for number in depth::sample(0..600 * setting("POOLING_SCALE"), 5) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number);
        let (job, bytes) = problem(&mut rng);
        let input = TensorView::from_bytes(&bytes, job.input().clone()).unwrap();
        let want = one_at_a_time(&job, &input);
        for pooler in poolers().into_iter().filter(|it| it.gpu().is_none() || number % 8 == 0) {
            let describe = format!("{:?} on {:?}, {}", job.ops(), job.input(), pooler.backend());
            assert!(pooler.run_chain_blocking(job.ops(), &input).unwrap().values == want, "{describe}");
            if pooler.gpu().is_none() {
                let mut chunks = Chunks::new(&job, input.clone());
                pooler.stream_blocking(&job, job.input().buffer_size() / 2 + 600, &mut chunks).unwrap();
                assert!(chunks.values == want.as_bytes(), "streamed {describe}");
            }
        }
        let mut prepared = vec![0xAB_u8; job.output().buffer_size() as usize];
        CpuPrepared::new(&job).unwrap().run(Slices::new().input(&bytes).output(&mut prepared)).unwrap();
        assert!(prepared.starts_with(want.as_bytes()), "prepared {job:?}");
    }
}

#[test]
fn a_long_chain_streams_within_a_budget_that_no_intermediate_fits() {
    let (mut rng, info) = (Rng::with_seed(1), TensorInfo::new(DType::U8, [1, 1, 300, 200]));
    let bytes = data::random(&mut rng, &info, true);
    let input = TensorView::from_bytes(&bytes, info.clone()).unwrap();
    let ops = [Pool::new(Reduce::Tophat, 5).footprint(Footprint::Disc), Pool::avg(3).as_filter().unwrap()];
    let want = one_at_a_time(&Job::chain(&ops, &info).unwrap(), &input);
    let small = gpu().with_target(Target::default().with_max_storage_buffer_binding_size(1 << 15));
    for pooler in poolers().into_iter().map(|it| it.with_memory_budget(50_000)).chain([Pooler::from(small)]) {
        assert!(pooler.run_chain_blocking(&ops, &input).unwrap().values == want, "{}", pooler.backend());
    }
}

#[test]
fn an_opening_stays_in_place_and_changes_nothing_the_second_time_with_any_footprint() {
    let (mut rng, pooler) = (Rng::with_seed(2), Pooler::soonest());
    for _ in 0..60 {
        let window = [rng.u32(1..6), rng.u32(1..6)];
        let kept = (0..window[0] * window[1])
            .map(|tap| rng.bool() || tap == window[0] / 2 * window[1] + window[1] / 2);
        let footprint = Footprint::from_taps(window, kept).unwrap();
        let bytes: Vec<_> = (0..17 * 19).map(|_| rng.u8(..)).collect();
        let input = reference()
            .run_blocking(&Pool::max(1), TensorView::new(&bytes, [1, 1, 17, 19]).unwrap())
            .unwrap()
            .values;
        let run = |reduce, input: &Tensor| {
            pooler
                .run_blocking(&Pool::new(reduce, window).footprint(footprint.clone()), input)
                .unwrap()
                .values
        };
        let [opened, closed, tophat, blackhat] =
            [Reduce::Open, Reduce::Close, Reduce::Tophat, Reduce::Blackhat].map(|reduce| run(reduce, &input));
        assert!(
            run(Reduce::Open, &opened) == opened && run(Reduce::Close, &closed) == closed,
            "{footprint:?}"
        );
        for (at, &value) in input.as_bytes().iter().enumerate() {
            let [opened, closed, tophat, blackhat] =
                [&opened, &closed, &tophat, &blackhat].map(|it| it.as_bytes()[at]);
            assert_eq!(
                (opened.checked_add(tophat), closed.checked_sub(blackhat)),
                (Some(value), Some(value))
            );
        }
    }
}

#[test]
fn a_difference_of_signed_integers_cannot_overflow() {
    gives(&Pool::new(Reduce::Gradient, 3), &line(&[-128_i8, 127, 127]), &[255.0, 255.0, 0.0]);
    gives(
        &Pool::new(Reduce::Tophat, 3),
        &line(&[i32::MIN, i32::MAX, i32::MIN]),
        &[0.0, u32::MAX.into(), 0.0],
    );
    gives(
        &Pool::new(Reduce::Blackhat, 3).nodata(-9),
        &line(&[32_767_i16, -32_768, 32_767, -9]),
        &[0.0, 65_535.0, 0.0, -9.0],
    );
}

#[test]
fn weights_hold_in_every_part_of_morphology_and_leave_gaps_for_the_next_step() {
    let input =
        line(&[5.0_f32, 9.0, -70.0, 9.0, 4.0, 4.0]).with_weights(line(&[1_u8, 1, 0, 1, 1, 1])).unwrap();
    gives(&Pool::new(Reduce::Gradient, 3), &input, &[4.0, 4.0, 0.0, 5.0, 5.0, 0.0]);
    let input = line(&[1.0_f32, 3.0, 50.0, 60.0]).with_weights(line(&[0.5_f32, 1.5, 0.0, 0.0])).unwrap();
    for pooler in poolers() {
        let Output { values, .. } = pooler.run_chain_blocking(&[Pool::avg(2), Pool::avg(2)], &input).unwrap();
        assert_eq!(values.as_slice::<f32>().unwrap(), [2.5], "{}", pooler.backend());
    }
}

#[test]
fn a_chain_goes_from_a_texture_to_a_texture() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(3));
    for (format, reduce) in
        [TexelFormat::Rgba8Unorm, TexelFormat::R32Float].into_iter().zip([Reduce::Tophat, Reduce::Close])
    {
        let info = TextureInfo::new(format, 37, 22);
        let mut texels = textures::random(&mut rng, info);
        texels.iter_mut().for_each(|byte| *byte &= 0x3f);
        let first = Pool::new(reduce, 5).footprint(Footprint::Disc).layout(Layout::ChannelsLast);
        let job = Job::from_texture(&first, info).unwrap().followed_by(&Pool::max(2)).unwrap();
        let job = job.with_output_texture(format).unwrap();
        let output = textures::output(&gpu, job.output_texture().unwrap());
        textures::run(
            &gpu,
            &job,
            Bindings::new().input(&textures::input(&gpu, info, &texels)).output(&output),
        );
        let input = TensorView::from_bytes(&texels, textures::tensor(info, Layout::ChannelsLast)).unwrap();
        assert!(textures::read(&gpu, &output, 0) == one_at_a_time(&job, &input).as_bytes(), "{format}");
    }
}

#[test]
fn following_a_job_step_by_step_makes_the_chain_of_those_steps() {
    let input = TensorInfo::new(DType::U8, [2, 3, 40, 40]);
    let steps = [
        Pool::new(Reduce::Open, 5).footprint(Footprint::Disc),
        Pool::new(Reduce::Tophat, 3).axes([-1]).nodata(0),
        Pool::avg(2),
        Pool::max(2).layout(Layout::ChannelsFirst),
    ];
    for ops in (0..steps.len()).map(|first| &steps[first..]) {
        let followed =
            ops[1..].iter().try_fold(Job::forward(&ops[0], &input).unwrap(), |job, op| job.followed_by(op));
        assert_eq!(followed.unwrap(), Job::chain(ops, &input).unwrap());
    }
    let part = Job::chain(&steps, &input).unwrap().region(&[0..1, 0..1, 2..5, 2..5]).unwrap();
    refused(part.job().followed_by(&steps[2]), "tensor", "whole forward job");
}

#[test]
fn a_step_that_is_refused_is_named() {
    let input = TensorInfo::new(DType::F32, [1, 1, 8, 8]);
    refused(Job::chain(&[], &input), "descriptor", "at least one");
    refused(Job::chain(&[Pool::argmax(2), Pool::max(2)], &input), "descriptor", "last step");
    refused(
        Job::chain(&[Pool::max(4), Pool::max(3).padding(Padding::Valid)], &input),
        "descriptor",
        "step 2",
    );
    let open = Pool::new(Reduce::Open, 3);
    refused(Job::backward(&open, &input, &input), "descriptor", "open");
}
