//! Peaks on every back end, against the reference, PyTorch's recipe and scikit-image.

use fastrand::Rng;
use serde_json::{Value, json};
use wgpu_pooling::{
    Backend, Bindings, CpuPrepared, DType, DeviceClass, GpuPooler, Job, Layout, PeakLists, Peaks, Pooler,
    Quantization, Slices, Target, TensorInfo, TensorView,
};

use crate::support::draw::{self, setting};
use crate::support::{data, depth, download, gpu, poolers, reference, submit, upload};

/// Each list's channels, places and values.
fn listed(lists: &PeakLists) -> Value {
    let peak = |peak: wgpu_pooling::Peak| json!([peak.channel, peak.z, peak.y, peak.x, peak.value.to_f64()]);
    lists.lists().map(|list| list.map(peak).collect::<Value>()).collect()
}

/// Runs a prepared job twice into a buffer of rubbish, and gives what it left and how many dispatches it has.
fn on_device(gpu: &GpuPooler, job: &Job, bytes: &[u8]) -> (Vec<u8>, usize) {
    let prepared = gpu.prepare(job).unwrap_or_else(|error| panic!("{error}: {job:?}"));
    let output = upload(gpu, &vec![0xAB; job.output().buffer_size() as usize]);
    let bound = prepared.bind(Bindings::new().input(&upload(gpu, bytes)).output(&output)).unwrap();
    submit(gpu, |encoder| (0..2).for_each(|_| bound.record(encoder)));
    (download(gpu, &output), prepared.dispatches().len())
}

fn on_cpu(job: &Job, bytes: &[u8]) -> Vec<u8> {
    let mut prepared = CpuPrepared::new(job).unwrap();
    let mut output = vec![0xAB_u8; 4 * job.output().element_count() as usize];
    (0..2).for_each(|_| prepared.run(Slices::new().input(bytes).output(&mut output)).unwrap());
    output
}

/// All but the offsets are exact.
#[track_caller]
fn check_same(got: &PeakLists, want: &PeakLists, problem: &dyn std::fmt::Debug) {
    assert!(listed(got) == listed(want), "{}\n{}\n{problem:?}", listed(got), listed(want));
    for (got, want) in got.iter().zip(want.iter()) {
        let is_near = |axis: usize| {
            (got.offset[axis] - want.offset[axis]).abs() <= 1e-6 * want.offset[axis].abs().max(1.0)
        };
        assert!(
            (got.batch, got.value) == (want.batch, want.value) && (0..3).all(is_near),
            "{got:?}, not {want:?}: {problem:?}"
        );
    }
}

#[track_caller]
fn check_bytes(job: &Job, bytes: &[u8], want: &PeakLists) {
    let got = PeakLists::from_bytes(job, bytes).unwrap();
    check_same(&got, want, &job);
    let (words, element) = (got.into_tensor(), job.input().dtype().size().div_ceil(4));
    let size = if format!("{job:?}").contains("subpixel: true") { 7 } else { 4 } + element;
    for row in words.as_slice::<u32>().unwrap().chunks(words.shape()[1]) {
        assert!(row[1 + size * row[0] as usize..].iter().all(|&word| word == 0), "{job:?}");
    }
}

fn random_problems(
    types: &[DType],
    count: usize,
    step: usize,
    check: impl Fn(usize, &Peaks, &Job, &[u8], &PeakLists),
) {
    let mut found = 0;
    for number in depth::sample(0..count * setting("POOLING_SCALE") as usize, step) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number as u64);
        let (peaks, info) = draw::peaks_problem(&mut rng, types[number % types.len()]);
        let bytes = data::random(&mut rng, &info, true);
        let want = reference()
            .peaks_blocking(&peaks, TensorView::from_bytes(&bytes, info.clone()).unwrap())
            .unwrap();
        check(number, &peaks, &Job::peaks(&peaks, &info).unwrap(), &bytes, &want);
        found += want.iter().count();
    }
    assert!(found > 100, "only {found} peaks were drawn");
}

#[test]
fn kernels_find_the_peaks_of_random_tensors() {
    random_problems(&data::gpu_types(), 270, 7, |number, _, job, bytes, want| {
        let target = draw::target(&mut Rng::with_seed(number as u64), DeviceClass::ALL[number % 2]);
        let gpu = gpu().with_target(target);
        check_bytes(job, &on_device(&gpu, job, bytes).0, want);
    });
}

#[test]
fn the_cpu_finds_the_peaks_of_random_tensors() {
    random_problems(DType::ALL, 1200, 5, |_, _, job, bytes, want| {
        check_bytes(job, &on_cpu(job, bytes), want)
    });
}

fn noise(shape: &[usize], levels: u32) -> Vec<f32> {
    let mut rng = Rng::with_seed(1);
    (0..shape.iter().product()).map(|_| rng.u32(..levels) as f32).collect()
}

#[test]
fn pieces_and_slabs_find_the_same_peaks_as_the_whole() {
    let small = gpu().with_target(Target::default().with_max_storage_buffer_binding_size(24_000));
    let in_slabs = Pooler::from(gpu()).with_memory_budget(60_000);
    let searches = [
        (Peaks::new(3, 40).margin(1), vec![2, 3, 150, 70]),
        (Peaks::new(5, 7).per_channel().minima(), vec![2, 3, 150, 70]),
        (Peaks::new(3, 20).per_channel().layout(Layout::ChannelsLast), vec![2, 200, 20, 3]),
        (Peaks::new(7, 30), vec![1, 2, 30_001]),
        (Peaks::new(5, 200).subpixel(), vec![2, 3, 150, 70]),
        (Peaks::new(3, 70).subpixel().per_channel(), vec![2, 3, 150, 70]),
    ];
    for (peaks, shape) in searches {
        let values = noise(&shape, 500);
        let view = TensorView::new(&values, shape).unwrap();
        let (want, job) =
            (reference().peaks_blocking(&peaks, &view).unwrap(), Job::peaks(&peaks, view.info()).unwrap());
        let (bytes, dispatches) = on_device(&small, &job, bytemuck::cast_slice(&values));
        assert!(dispatches > 8, "{peaks:?} was not cut");
        check_bytes(&job, &bytes, &want);
        check_same(&in_slabs.peaks_blocking(&peaks, &view).unwrap(), &want, &peaks);
    }
}

#[test]
fn a_subpixel_position_is_the_top_of_a_parabola_or_the_middle_of_a_plateau() {
    let at = |number: usize| [(number / 20) as f32, (number % 20) as f32];
    let hill: Vec<_> =
        (0..240).map(at).map(|[y, x]| 9.0 - (y - 4.25).powi(2) - 0.5 * (x - 11.625).powi(2)).collect();
    let spot: Vec<_> =
        (0..240).map(at).map(|[y, x]| if (y - 6.0).hypot(x - 8.5) < 1.6 { 255_u8 } else { 0 }).collect();
    for pooler in poolers() {
        let find = |peaks: Peaks, view: TensorView<'_>| {
            let found = pooler.peaks_blocking(&peaks.subpixel(), view).unwrap();
            let position = found.subpixel_position(&found.iter().next().unwrap());
            position.iter().map(|at| (at * 1e4).round() / 1e4).collect::<Vec<_>>()
        };
        let map = || TensorView::new(&hill, [12, 1, 20]).unwrap();
        assert_eq!(find(Peaks::new(3, 1).axes([0, 2]), map()), [4.25, 0.0, 11.625]);
        assert_eq!(find(Peaks::new([1, 3], 1).axes([0, 2]), map()), [4.0, 0.0, 11.625]);
        assert_eq!(
            find(Peaks::new(7, 1), TensorView::new(&spot, [1, 1, 12, 20]).unwrap()),
            [0.0, 0.0, 6.0, 8.5]
        );
        let line =
            |peaks, values: &[f32]| find(peaks, TensorView::new(values, [1, 1, values.len()]).unwrap())[2];
        assert_eq!(line(Peaks::new(3, 1).minima(), &[4.0, 1.0, 2.0]), 1.25);
        assert_eq!(line(Peaks::new(3, 1), &[-3e38, 3e38, 1e38]), 1.25);
        for unmoved in
            [[f32::NAN, 5.0, 4.0], [-1.0, 5.0, 4.0], [1.0, f32::INFINITY, 4.0], [f32::NEG_INFINITY, 5.0, 4.0]]
        {
            assert_eq!(line(Peaks::new(3, 1).nodata(-1), &unmoved), 1.0, "{unmoved:?}");
        }
        assert_eq!(line(Peaks::new(3, 1), &[5.0, 4.0]), 0.0);
    }
}

#[test]
fn a_flat_map_has_one_peak_in_each_channel_and_none_inside_a_margin() {
    let flat = vec![0.5_f32; 3 * 200 * 300];
    let view = TensorView::new(&flat, [1, 3, 200, 300]).unwrap();
    for pooler in poolers() {
        let find = |peaks: Peaks| listed(&pooler.peaks_blocking(&peaks, &view).unwrap());
        assert_eq!(
            find(Peaks::new(3, 100)),
            json!([[[0, 0, 0, 0, 0.5], [1, 0, 0, 0, 0.5], [2, 0, 0, 0, 0.5]]])
        );
        assert_eq!(find(Peaks::new(3, 100).margin(1)), json!([[]]));
        assert_eq!(find(Peaks::new(3, 100).threshold(0.5)), json!([[]]));
    }
}

#[test]
fn the_best_of_a_million_peaks_are_exact_and_have_the_same_bits_on_every_run() {
    // Every other pixel of every other row is a peak, and they have only three heights.
    let height = |x: usize, y: usize| {
        if (x | y) % 2 == 1 {
            0
        } else {
            [1, 3][usize::from((x * 7 + y * 13).is_multiple_of(1009))] + u8::from(y > 1500)
        }
    };
    let map: Vec<u8> = (0..2048 * 2048).map(|at| height(at % 2048, at / 2048)).collect();
    let mut all: Vec<_> = (0..map.len()).filter(|&at| map[at] > 0).collect();
    assert!(all.len() > 1_000_000);
    all.sort_by_key(|&at| std::cmp::Reverse(map[at]));
    let job = Job::peaks(&Peaks::new(3, 4096), &TensorInfo::new(DType::U8, [1, 1, 2048, 2048])).unwrap();
    let on_host = on_cpu(&job, &map);
    let found: Vec<_> =
        PeakLists::from_bytes(&job, &on_host).unwrap().iter().map(|peak| peak.y * 2048 + peak.x).collect();
    assert_eq!(found, all[..4096]);
    for &class in DeviceClass::ALL {
        assert!(on_device(&gpu().with_target(Target::new(class)), &job, &map).0 == on_host);
    }
}

#[test]
fn thresholds_are_real_values_with_the_precision_of_the_elements() {
    for pooler in poolers() {
        let count =
            |view: &TensorView<'_>, peaks: Peaks| pooler.peaks_blocking(&peaks, view).unwrap().iter().count();
        let floats = TensorView::new(&[0.3_f32, 0.0, 0.4, f32::NAN, f32::INFINITY], [1, 1, 5]).unwrap();
        assert_eq!(
            [0.29, 0.3, 1e300, f64::INFINITY].map(|at| count(&floats, Peaks::new(3, 9).threshold(at))),
            [3, 2, 1, 0]
        );
        let bytes = TensorView::new(&[10_i8, -100, 30, 0], [1, 1, 4]).unwrap();
        assert_eq!([9.5, 10.0, 1e9].map(|at| count(&bytes, Peaks::new(3, 9).threshold(at))), [2, 1, 0]);
        assert_eq!([0.5, 0.0].map(|at| count(&bytes, Peaks::new(3, 9).minima().threshold(at))), [2, 1]);
        let quantised = bytes.with_quantization(Quantization::new(0.5, 10));
        assert_eq!([-0.1, 0.0, 10.0].map(|at| count(&quantised, Peaks::new(3, 9).threshold(at))), [2, 1, 0]);
    }
}

#[test]
fn an_empty_batch_has_no_lists_and_an_item_with_no_channels_has_an_empty_one() {
    for pooler in poolers() {
        let find = |shape| {
            listed(
                &pooler
                    .peaks_blocking(&Peaks::new(3, 5), TensorView::new::<f32>(&[], shape).unwrap())
                    .unwrap(),
            )
        };
        assert_eq!([find([0, 2, 4]), find([2, 0, 4])], [json!([]), json!([[], []])]);
    }
}

#[test]
fn a_hundred_peaks_come_back_in_under_four_kilobytes() {
    let job = Job::peaks(&Peaks::new(3, 100), &TensorInfo::new(DType::F32, [1, 80, 128, 128])).unwrap();
    assert_eq!(job.output().buffer_size(), 2004);
}

#[test]
fn searches_that_make_no_sense_or_are_beyond_a_gpu_are_refused_by_name() {
    let info = TensorInfo::new(DType::F32, [1, 1, 400, 400]);
    let refusals = [
        (Peaks::new([3, 4], 1), "invalid window: a peak is in the centre of its window, so 4 must be odd"),
        (Peaks::new(3, 0), "invalid limit"),
        (Peaks::new(3, 1).margin([1]), "invalid margin: it is 1D"),
        (Peaks::new(3, 1).threshold(f32::NAN), "invalid threshold"),
    ];
    for (peaks, words) in refusals {
        let error = Job::peaks(&peaks, &info).unwrap_err().to_string();
        assert!(error.starts_with(words), "{error}");
    }
    assert!(
        Peaks::from_json(r#"{"window":3,"limit":1,"top":2}"#)
            .unwrap_err()
            .to_string()
            .starts_with("invalid top")
    );
    let values = noise(info.shape(), 1 << 20);
    let view = TensorView::new(&values, info.shape()).unwrap();
    let cpu = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    for (peaks, words) in
        [(Peaks::new(183, 9), "number of taps"), (Peaks::new(3, u32::MAX), "limit of a list")]
    {
        let error = Pooler::from(gpu()).peaks_blocking(&peaks, &view).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(cpu.peaks_blocking(&peaks, &view), reference().peaks_blocking(&peaks, &view));
    }
    let widest = Peaks::new(181, 9);
    assert_eq!(Pooler::from(gpu()).peaks_blocking(&widest, &view), cpu.peaks_blocking(&widest, &view));
}

/// `tests/cases/record/peaks.py` wrote these. A case that has `ours` is one where that system differs from us.
#[test]
fn peaks_are_pytorchs_and_scikit_images_but_where_those_are_known_to_differ() {
    let cases =
        include_str!("../cases/peaks.json").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (poolers, mut count) = (poolers(), 0);
    for case in cases {
        let values: Vec<f32> = serde_json::from_value(case["input"].clone()).unwrap();
        let view =
            TensorView::new(&values, serde_json::from_value::<Vec<usize>>(case["shape"].clone()).unwrap())
                .unwrap();
        let peaks = Peaks::from_json(&case["peaks"].to_string()).unwrap();
        assert_ne!(case["ours"], case["theirs"], "{}", case["name"]);
        for pooler in &poolers {
            let found = listed(&pooler.peaks_blocking(&peaks, &view).unwrap());
            assert_eq!(&found, case.get("ours").unwrap_or(&case["theirs"]), "{}", case["name"]);
        }
        count += 1;
    }
    assert!(count >= 10);
}

#[test]
fn every_back_end_leaves_out_nodata_and_what_has_no_weight() {
    for number in depth::sample(0..600 * setting("POOLING_SCALE") as usize, 5) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | 1 << 32 | number as u64);
        let dtype = DType::ALL[number % DType::ALL.len()];
        let (peaks, info) = draw::peaks_problem(&mut rng, dtype);
        let (peaks, mut bytes) =
            (if rng.bool() { peaks.nodata(1) } else { peaks }, data::random(&mut rng, &info, true));
        data::scatter(&mut rng, dtype, &mut bytes, 1.into());
        let weights = draw::weights(&mut rng, info.shape());
        let weight_bytes = data::weights(&mut rng, &weights);
        let weights = (rng.u8(0..3) > 0).then(|| TensorView::from_bytes(&weight_bytes, weights).unwrap());
        let input = weights
            .into_iter()
            .try_fold(TensorView::from_bytes(&bytes, info).unwrap(), TensorView::with_weights);
        let (input, uses_gpu) = (input.unwrap(), dtype.size() < 8 && number.is_multiple_of(7));
        let want = reference().peaks_blocking(&peaks, input.clone()).unwrap();
        for pooler in &poolers()[usize::from(!uses_gpu)..2] {
            let got = pooler.peaks_blocking(&peaks, input.clone()).unwrap();
            check_same(&got, &want, &(pooler.backend(), &peaks, input.info()));
        }
    }
}
