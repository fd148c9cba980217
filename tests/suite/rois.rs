//! Regions of interest on every back end. Python's tests hold them to ONNX Runtime and torchvision.

use fastrand::Rng;
use wgpu_pooling::frameworks::Onnx;
use wgpu_pooling::{
    Bindings, CpuPrepared, DType, DeviceClass, Job, Layout, Pooler, Program, RoiMethod, Rois, Slices, Slot,
    Target, TensorInfo, TensorView,
};

use crate::support::draw::setting;
use crate::support::textures::{decode, refused, run};
use crate::support::{data, depth, download, gpu, poolers, reference, upload};

fn bytes_of(dtype: DType, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let element =
        |value: f64| data::bits_of(dtype, value.into()).to_le_bytes().into_iter().take(dtype.size());
    let mut bytes: Vec<_> = values.into_iter().flat_map(element).collect();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// Boxes that are inside, across the edge, outside, empty or backwards, with whole corners or with any.
fn corners(rng: &mut Rng, size: f64) -> [f64; 4] {
    let is_whole = rng.bool();
    let mut near = |reach: f64| (rng.f64() * 1.6 - 0.3) * reach;
    let [x, y, width, height] = [near(size), near(size), near(size), near(size)];
    [x, y, x + width, y + height].map(|corner| if is_whole { corner.round() } else { corner })
}

#[track_caller]
fn check(dtype: DType, got: &[f64], want: &[f64], problem: &dyn std::fmt::Debug) {
    assert_eq!(got.len(), want.len());
    for (number, (got, want)) in got.iter().zip(want).enumerate() {
        assert!(
            (got - want).abs() <= 4e-6 + data::last_place(dtype, *want),
            "{number}: {got}, not {want}, in {problem:?}"
        );
    }
}

#[test]
fn the_cpu_and_the_kernels_pool_random_boxes_as_the_reference_does() {
    for number in depth::sample(0..420 * setting("POOLING_SCALE") as usize, 11) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number as u64);
        let (method, dtype) = (RoiMethod::ALL[number % 4], [DType::F32, DType::F16, DType::Bf16][number % 3]);
        let (layout, scale) = (*rng.choice(Layout::ALL).unwrap(), *rng.choice(&[1.0, 0.25, 0.3]).unwrap());
        let mut rois = Rois::new(method, [rng.u32(1..8), rng.u32(1..8)]).spatial_scale(scale).layout(layout);
        if method != RoiMethod::Max {
            rois = rois.sampling_ratio(*rng.choice(&[0, 0, 1, 2, 3, 5]).unwrap()).aligned(rng.bool());
        }
        let (batch, count, axis) =
            (rng.usize(1..4), rng.usize(1..12), if layout == Layout::ChannelsLast { 3 } else { 1 });
        let (mut shape, extra) = (vec![batch, rng.usize(1..30), rng.usize(1..30)], rng.usize(0..2));
        shape.insert(axis, extra + *rng.choice(&[1, 3, 4, 8, 12]).unwrap());
        let features = TensorInfo::new(dtype, shape.clone()).slice(axis, extra..shape[axis]).unwrap();
        let input = bytes_of(dtype, (0..features.buffer_len()).map(|_| rng.f64() * 8.0 - 4.0));

        let rows: Vec<_> = (0..count)
            .map(|_| (f64::from(rng.i8(-1..4)), corners(&mut rng, 25.0 / f64::from(scale))))
            .collect();
        let items = rng
            .choice([None, Some(DType::I32), Some(DType::I64)])
            .unwrap()
            .map(|dtype| TensorInfo::new(dtype, [count]));
        let boxes = TensorInfo::new(
            rng.choice([DType::F32, DType::F16]).unwrap(),
            [count, 4 + usize::from(items.is_none())],
        );
        let numbers = rows
            .iter()
            .flat_map(|(item, corners)| items.is_none().then_some(*item).into_iter().chain(*corners));
        let box_bytes = bytes_of(boxes.dtype(), numbers);
        let item_bytes = items.as_ref().map(|items| bytes_of(items.dtype(), rows.iter().map(|row| row.0)));

        let view = |bytes, info: &TensorInfo| TensorView::from_bytes(bytes, info.clone()).unwrap();
        let item_view = item_bytes.as_ref().zip(items.as_ref()).map(|(bytes, info)| view(bytes, info));
        let want = reference()
            .rois_blocking(&rois, view(&input, &features), view(&box_bytes, &boxes), item_view)
            .unwrap();
        let (job, want) = (Job::rois(&rois, &features, &boxes, items.as_ref()).unwrap(), data::values(&want));

        let mut output = vec![0xAB_u8; job.output().buffer_size() as usize];
        let words: Option<Vec<u32>> = item_bytes.as_deref().map(bytemuck::pod_collect_to_vec);
        let slices = Slices::new().input(&input).boxes(&box_bytes).output(&mut output);
        CpuPrepared::new(&job)
            .unwrap()
            .run(words.as_deref().into_iter().fold(slices, Slices::indices))
            .unwrap();
        check(dtype, &decode(dtype, &output)[..want.len()], &want, &("cpu", &job));

        let gpu = gpu().with_target(Target::new(*rng.choice(DeviceClass::ALL).unwrap()));
        let [x, rows, y] = [&input, &box_bytes, &vec![0xAB; output.len()]].map(|bytes| upload(&gpu, bytes));
        let indices = item_bytes.map(|bytes| upload(&gpu, &bytes));
        run(
            &gpu,
            &job,
            indices.iter().fold(Bindings::new().input(&x).boxes(&rows).output(&y), Bindings::indices),
        );
        check(dtype, &decode(dtype, &download(&gpu, &y))[..want.len()], &want, &("gpu", &job));
    }
}

#[test]
fn each_method_gives_its_worked_value() {
    let features = TensorView::new(&[0.0_f32, 8.0, 4.0, 20.0], [1, 1, 2, 2]).unwrap();
    let boxes = TensorView::new(&[0.5_f32, 0.5, 1.5, 1.5], [1, 4]).unwrap();
    // The four samples are a quarter of the way in from each element: 3.5, 8.5, 6.5 and 13.5.
    for pooler in poolers() {
        let pool = |rois: Rois| {
            pooler.rois_blocking(&rois, &features, &boxes, None).unwrap().into_vec::<f32>().unwrap()[0]
        };
        let sampled = [RoiMethod::Align, RoiMethod::AlignMax, RoiMethod::AlignMaxCorner];
        assert_eq!(sampled.map(|method| pool(Rois::new(method, 1).sampling_ratio(2))), [8.0, 13.5, 11.25]);
        assert_eq!(pool(Rois::new(RoiMethod::Max, 1).spatial_scale(0.25)), 0.0);
        assert_eq!(pool(Rois::new(RoiMethod::Max, 1)), 20.0);
    }
}

#[test]
fn boxes_that_make_no_sense_give_zeros_and_a_vast_one_is_done_soon() {
    let ones = vec![1.0_f32; 300 * 300];
    let features = TensorView::new(&ones, [1, 1, 300, 300]).unwrap();
    let senseless = [
        [0.0, f32::NAN, 0.0, 5.0, 5.0],
        [0.0, 0.0, 0.0, f32::INFINITY, 5.0],
        [0.0, -1e30, -1e30, 1e30, 1e30],
        [0.0, 400.0, 400.0, 900.0, 900.0],
        [1.0, 0.0, 0.0, 5.0, 5.0],
        [-1.0, 0.0, 0.0, 5.0, 5.0],
        [0.5, 0.0, 0.0, 5.0, 5.0],
        [f32::NAN, 0.0, 0.0, 5.0, 5.0],
    ];
    let rows = [&senseless[..], &[[0.0, 7.0, 7.0, 7.0, 7.0], [0.0, -1e6, -1e6, 1e6, 1e6]]].concat();
    let boxes = TensorView::new(rows.as_flattened(), [rows.len(), 5]).unwrap();
    for pooler in poolers() {
        let pool = |method| {
            pooler
                .rois_blocking(&Rois::new(method, 1), &features, &boxes, None)
                .unwrap()
                .into_vec::<f32>()
                .unwrap()
        };
        let (means, highest, whole) =
            (pool(RoiMethod::Align), pool(RoiMethod::AlignMax), pool(RoiMethod::Max));
        assert_eq!([&means[..9], &highest[..9]], [[0.0; 9]; 2], "{}", pooler.backend());
        assert_eq!((&whole[..8], whole[8], whole[9], highest[9]), (&[0.0; 8][..], 1.0, 1.0, 1.0));
        assert!(
            (means[9] / (302.0_f32 / 2e6).powi(2) - 1.0).abs() < 1e-5,
            "{}: {}",
            pooler.backend(),
            means[9]
        );
    }
}

#[test]
fn a_frames_boxes_are_one_dispatch_whose_kernel_doesnt_depend_on_them() {
    for (layout, shape) in
        [(Layout::ChannelsFirst, [1, 256, 200, 272]), (Layout::ChannelsLast, [1, 200, 272, 256])]
    {
        for &method in RoiMethod::ALL {
            let [one, many] = [1, 100].map(|count| {
                let (features, boxes) =
                    (TensorInfo::new(DType::F16, shape), TensorInfo::new(DType::F32, [count, 5]));
                let job = Job::rois(&Rois::new(method, 7).layout(layout), &features, &boxes, None).unwrap();
                assert_eq!(job.buffer_size(Slot::Boxes), Some(20 * count as u64));
                Program::new(&job, &Target::default()).unwrap().dispatches().to_vec()
            });
            assert_eq!((one.len(), many.len()), (1, 1));
            assert!(one[0].key() == many[0].key() && one[0].workgroups()[0] >= 24);
        }
    }
}

#[test]
fn features_and_boxes_that_are_too_large_for_the_device_go_through_in_slabs() {
    let mut rng = Rng::with_seed(3);
    let values: Vec<_> = (0..3 * 6 * 20 * 20).map(|_| rng.f32()).collect();
    let rows: Vec<_> =
        (0..200).flat_map(|_| [f64::from(rng.u8(..4))].into_iter().chain(corners(&mut rng, 20.0))).collect();
    let boxes = TensorView::new(&rows, [200, 5]).unwrap();
    for (layout, shape) in [(Layout::ChannelsFirst, [3, 6, 20, 20]), (Layout::ChannelsLast, [3, 20, 20, 6])] {
        let (rois, features) =
            (Rois::new(RoiMethod::Max, 4).layout(layout), TensorView::new(&values, shape).unwrap());
        let pool = |pooler: Pooler| pooler.rois_blocking(&rois, &features, &boxes, None);
        assert_eq!(pool(Pooler::from(gpu()).with_memory_budget(8000)), pool(reference()));
        refused(pool(Pooler::from(gpu()).with_memory_budget(100)), "limit", "smallest slab");
    }
}

#[test]
fn onnx_nodes_give_descriptors_with_onnxs_defaults() {
    let of = |json| Onnx::from_json(json).and_then(|node| node.to_rois());
    let usual = Rois::new(RoiMethod::Align, [1, 1]).sampling_ratio(0).aligned(true);
    assert_eq!(of(r#"{"op":"RoiAlign"}"#), Ok(usual));
    let node = r#"{"op":"RoiAlign","mode":"max","output_height":2,"output_width":3,"sampling_ratio":4,
        "spatial_scale":0.3,"coordinate_transformation_mode":"output_half_pixel"}"#;
    let rois =
        Rois::new(RoiMethod::AlignMaxCorner, [2, 3]).sampling_ratio(4).spatial_scale(0.3).aligned(false);
    assert_eq!([of(node), Rois::from_json(&rois.to_json())], [Ok(rois.clone()), Ok(rois)]);
    assert_eq!(of(r#"{"op":"MaxRoiPool","pooled_shape":[6,5]}"#), Ok(Rois::new(RoiMethod::Max, [6, 5])));
    refused(of(r#"{"op":"MaxRoiPool"}"#), "descriptor", "pooled_shape");
    refused(
        of(r#"{"op":"MaxRoiPool","pooled_shape":[6,5],"mode":"avg"}"#),
        "descriptor",
        "no such parameter",
    );
    refused(Onnx::from_json(r#"{"op":"RoiAlign"}"#).unwrap().to_pool(&[1, 1, 4, 4]), "descriptor", "to_rois");
}

#[test]
fn what_makes_no_sense_is_refused_by_name() {
    let (usual, floats) =
        (Rois::new(RoiMethod::Align, 7), |shape: &[usize]| TensorInfo::new(DType::F32, shape));
    let (features, boxes, items) = (floats(&[2, 3, 8, 8]), floats(&[4, 5]), TensorInfo::new(DType::I64, [4]));
    let options = [
        (Rois::new(RoiMethod::Align, [7, 0]), "descriptor", "size"),
        (usual.clone().spatial_scale(0.0), "descriptor", "spatialScale"),
        (Rois::new(RoiMethod::Max, 7).aligned(true), "descriptor", "takes no samples"),
        (usual.clone().sampling_ratio(1 << 20), "limit", "sampling ratio"),
    ];
    for (rois, code, words) in options {
        refused(Job::rois(&rois, &features, &boxes, None), code, words);
    }
    refused(
        Job::rois(&usual, &TensorInfo::new(DType::U8, [2, 3, 8, 8]), &boxes, None),
        "tensor",
        "must be f32",
    );
    refused(Job::rois(&usual, &floats(&[3, 8, 8]), &boxes, None), "tensor", "two spatial axes");
    refused(Job::rois(&usual, &floats(&[0, 3, 8, 8]), &boxes, None), "tensor", "no batch item");
    refused(Job::rois(&usual, &features, &floats(&[4, 6]), None), "tensor", "rows of 4 or 5");
    refused(Job::rois(&usual, &features, &floats(&[4, 4]), None), "tensor", "batch indices");
    refused(Job::rois(&usual, &features, &floats(&[3, 4]), Some(&items)), "tensor", "must be 3 integers");
    refused(Job::rois(&usual, &features, &boxes, Some(&items)), "tensor", "already");
    for pooler in poolers() {
        let (map, none) =
            (TensorView::new(&[1.0_f32], [1; 4]).unwrap(), TensorView::new::<f32>(&[], [0, 5]).unwrap());
        assert_eq!(pooler.rois_blocking(&usual, map, none, None).unwrap().shape(), [0, 1, 7, 7]);
    }
}
