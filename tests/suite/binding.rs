//! Prepare, bind and record, on the caller's buffers.

use wgpu_pooling::{
    Bindings, DType, Error, Job, Layout, Placement, Pool, Slot, Target, TensorInfo, TensorView, wgpu,
};

use crate::support::textures::refused;
use crate::support::{data, download, gpu, open, reference, submit, upload};

fn line_job(op: Pool, length: usize) -> Job {
    Job::forward(&op, &TensorInfo::new(DType::F32, [1, 1, length])).unwrap()
}

#[test]
fn jobs_chain_in_one_pass_and_may_be_dropped_before_the_submit() {
    let gpu = gpu();
    let input: Vec<_> = (0..16_u8).map(f32::from).collect();
    let [x, y, z] = [bytemuck::cast_slice(&input), &[0; 32], &[0; 16]].map(|bytes| upload(&gpu, bytes));
    submit(&gpu, |encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (from, to, length) in [(&x, &y, 16), (&y, &z, 8)] {
            let prepared = gpu.prepare(&line_job(Pool::avg(2), length)).unwrap();
            prepared.bind(Bindings::new().input(from).output(to)).unwrap().record_in_pass(&mut pass);
        }
    });
    assert_eq!(download::<f32>(&gpu, &z), [1.5, 5.5, 9.5, 13.5]);
}

#[test]
fn binding_no_output_gives_indices_only() {
    let gpu = gpu();
    let [x, indices] =
        [bytemuck::cast_slice(&[1.0_f32, 5.0, 3.0, 2.0]), &[9; 8]].map(|bytes| upload(&gpu, bytes));
    let bound = gpu
        .prepare(&line_job(Pool::argmax(2), 4))
        .unwrap()
        .bind(Bindings::new().input(&x).indices(&indices))
        .unwrap();
    submit(&gpu, |encoder| bound.record(encoder));
    assert_eq!(download::<u32>(&gpu, &indices), [1, 2]);
}

#[test]
fn a_pool_reads_one_channel_slice_of_a_buffer_and_writes_another() {
    let gpu = gpu();
    let mut rng = fastrand::Rng::with_seed(5);
    for (dtype, channels) in [(DType::F32, 4), (DType::F16, 3), (DType::U8, 1), (DType::U8, 8)] {
        for (layout, axis) in [(Layout::ChannelsFirst, 1), (Layout::ChannelsLast, 3)] {
            let mut shape = [2, 7, 7, 7];
            shape[axis] = 3 * channels;
            let all = TensorInfo::new(dtype, shape);
            let [from, to] =
                [2, 1].map(|part| all.slice(axis, part * channels..(part + 1) * channels).unwrap());
            let op = Pool::max(3).stride(1).padding(1).layout(layout);

            let mut bytes = data::random(&mut rng, &all, true);
            let buffer = upload(&gpu, &bytes);
            let job = Job::forward(&op, &from).unwrap().with_output(&to).unwrap();
            let bound =
                gpu.prepare(&job).unwrap().bind(Bindings::new().input(&buffer).output(&buffer)).unwrap();
            submit(&gpu, |encoder| bound.record(encoder));

            let want =
                reference().run_blocking(&op, TensorView::from_bytes(&bytes, from).unwrap()).unwrap().values;
            for (offset, element) in data::offsets(&to).into_iter().zip(want.as_bytes().chunks(dtype.size()))
            {
                bytes[offset * dtype.size()..][..dtype.size()].copy_from_slice(element);
            }
            let after: Vec<u8> = download(&gpu, &buffer);
            for (got, want) in after.chunks(dtype.size()).zip(bytes.chunks(dtype.size())) {
                let (got, want) = (data::decode(dtype, got), data::decode(dtype, want));
                assert!(
                    got == want || (got.is_nan() && want.is_nan()),
                    "{dtype} {layout}: {got}, not {want}"
                );
            }
        }
    }
}

#[test]
fn bad_buffers_are_refused_with_the_slot_and_the_numbers() {
    let gpu = gpu();
    let prepared = gpu.prepare(&line_job(Pool::max(2), 16)).unwrap();
    let [x, y, arena] = [64, 32, 256].map(|size| upload(&gpu, &vec![0; size]));
    let usage = wgpu::BufferUsages::UNIFORM;
    let uniform = gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 64,
        usage,
        mapped_at_creation: false,
    });
    let good = Bindings::new().input(&x).output(&y);
    let refusals = [
        (Bindings::new().input(&x), Slot::Output, "needs a buffer"),
        (good.input(&y), Slot::Input, "needs 64 bytes, and has 32"),
        (good.input(arena.slice(4..64)), Slot::Input, "needs 64 bytes, and has 60"),
        (good.input(arena.slice(2..)), Slot::Input, "offset 2 is not a multiple of the element size 4"),
        (good.input(&uniform), Slot::Input, "STORAGE"),
        (good.indices(&arena), Slot::Indices, "no use"),
        (good.input(&arena).output(arena.slice(60..)), Slot::Output, "overlaps the input"),
    ];
    for (bindings, wanted, text) in refusals {
        let error = prepared.bind(bindings).unwrap_err();
        assert!(
            matches!(&error, Error::Binding { slot, reason, .. } if *slot == wanted && reason.contains(text)),
            "{error}"
        );
    }
    prepared.bind(good.input(&arena).output(arena.slice(64..))).unwrap();
}

#[test]
fn scratch_is_told_checked_and_made_when_it_isnt_given() {
    let gpu = gpu().with_target(Target::default());
    assert_eq!(gpu.prepare(&line_job(Pool::max(2), 16)).unwrap().scratch_size(), 0);

    let input = TensorInfo::new(DType::U8, [1, 1, 48, 48]);
    let prepared = gpu.prepare(&Job::forward(&Pool::max(17).stride(1), &input).unwrap()).unwrap();

    assert_eq!(prepared.scratch_size(), 48 * 32);
    let [x, y, small] = [&[7; 48 * 48][..], &[0; 1024], &[0; 16]].map(|bytes| upload(&gpu, bytes));
    let bindings = Bindings::new().input(&x).output(&y);
    assert!(matches!(
        prepared.bind(bindings.scratch(&small)),
        Err(Error::Binding { slot: Slot::Scratch, .. })
    ));
    submit(&gpu, |encoder| prepared.bind(bindings).unwrap().record(encoder));
    assert_eq!(download::<u8>(&gpu, &y), [7; 1024]);
}

#[test]
fn a_job_that_is_prepared_for_an_arena_compiles_each_kernel_once() {
    let gpu = gpu().with_target(Target::default());
    let job = Job::forward(&Pool::max(17).stride(1), &TensorInfo::new(DType::U8, [1, 1, 48, 48])).unwrap();
    let (arena, places) = (upload(&gpu, &[7; 8192]), [(Slot::Input, 1), (Slot::Output, 2307)]);
    let placements = places.map(|(slot, offset)| Placement::new(slot, 0, 8192).with_byte_offset(offset));
    let prepared = gpu.prepare_placed(&job, &placements).unwrap();
    assert_eq!(gpu.cache_stats().misses, 2);
    prepared
        .bind(
            places.iter().fold(Bindings::new(), |all, &(slot, offset)| all.with(slot, arena.slice(offset..))),
        )
        .unwrap();
    assert_eq!(gpu.cache_stats().misses, 2);
    gpu.prepare(&job).unwrap();
    assert!(gpu.cache_stats().misses > 2, "separate buffers have the same kernels");
    refused(gpu.prepare_placed(&job, &placements[..1]), "binding", "needs a buffer");
}

#[test]
fn a_bound_job_takes_turns_between_buffers() {
    let gpu = gpu();
    let values: Vec<_> = (0..80_u8).map(f32::from).collect();
    let [first, second] = [&values[..4], &values].map(|values| upload(&gpu, bytemuck::cast_slice(values)));
    let [y, z] = [0, 1].map(|_| upload(&gpu, &[0; 8]));
    let mut bound = gpu
        .prepare(&line_job(Pool::max(2), 4))
        .unwrap()
        .bind(Bindings::new().input(&first).output(&y))
        .unwrap();
    let stats = gpu.cache_stats();
    submit(&gpu, |encoder| {
        bound.record(encoder);
        bound.set_buffer(Slot::Input, second.slice(256..)).unwrap();
        bound.set_buffer(Slot::Output, &z).unwrap();
        refused(bound.set_buffer(Slot::Input, second.slice(4..)), "binding", "bind the job again");
        refused(bound.set_buffer(Slot::Input, &y), "binding", "needs 16 bytes, and has 8");
        refused(bound.set_buffer(Slot::Output, second.slice(256..)), "binding", "overlaps the input");
        refused(bound.set_buffer(Slot::Indices, &y), "binding", "no buffer for it");
        bound.record(encoder);
    });
    assert_eq!([download::<f32>(&gpu, &y), download(&gpu, &z)], [[1.0, 3.0], [65.0, 67.0]]);
    assert_eq!(gpu.cache_stats(), stats);
}

#[test]
fn an_output_view_must_fit_the_result_and_not_fold_over_itself() {
    let job = Job::forward(&Pool::max(2), &TensorInfo::new(DType::F32, [1, 2, 8])).unwrap();
    let refused = |view: TensorInfo| job.clone().with_output(&view).unwrap_err().to_string();
    assert!(
        refused(TensorInfo::new(DType::F32, [1, 2, 5]))
            .contains("[1, 2, 5], but the operation's is [1, 2, 4]")
    );
    assert!(refused(TensorInfo::new(DType::U8, [1, 2, 4])).contains("is u8"));
    assert!(
        refused(TensorInfo::new(DType::F32, [1, 2, 4]).with_strides([8, 3, 1])).contains("invalid strides")
    );
}

#[test]
fn a_device_that_is_too_small_says_what_it_lacks() {
    let gpu = open(wgpu::Limits {
        max_compute_invocations_per_workgroup: 32,
        ..wgpu::Limits::downlevel_defaults()
    });

    let error = gpu.check(&line_job(Pool::argmax(2), 16)).unwrap_err();
    assert_eq!(error.to_string(), "the number of threads in a workgroup is 128, over the limit of 32");
}
