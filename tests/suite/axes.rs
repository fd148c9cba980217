//! Named axes. The reference shares the back ends' view of them, so it is first held to a plain transposition.

use fastrand::Rng;
use serde_json::json;
use wgpu_pooling::{
    Backend, CpuPrepared, DType, DeviceClass, ErrorKind, Family, Indices, Job, Layout, Output, Peaks, Pool,
    Pooler, Program, Saved, Target, Tensor, TensorInfo, TensorView, TexelFormat, TextureInfo, Window,
};

use crate::support::draw::{self, setting};
use crate::support::harness::{Direction, Problem};
use crate::support::{data, depth, forced, gpu, poolers, reference};

const DIRECTIONS: [Direction; 5] = [
    Direction::Forward,
    Direction::Forward,
    Direction::Backward,
    Direction::BackwardSaved,
    Direction::Unpool,
];

fn problems(count: u64, types: &[DType], most_axes: usize) -> impl Iterator<Item = (Problem, Rng)> {
    (0..count * setting("POOLING_SCALE")).map(move |number| {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number);
        (draw::axes_problem(&mut rng, types, most_axes, DIRECTIONS[number as usize % 5]), rng)
    })
}

fn on_gpus(count: u64, most_axes: usize) -> Vec<(Problem, Rng)> {
    let is_supported =
        |(it, _): &(Problem, Rng)| Job::forward(&it.op, &it.input).unwrap().check_gpu_supports().is_ok();
    problems(count, &data::gpu_types(), most_axes).filter(is_supported).collect()
}

/// A copy as `[1, C, ...]`, whose channels count through the other axes.
fn transposed(bytes: &[u8], info: &TensorInfo, axes: &[usize]) -> Tensor {
    let others: Vec<_> = (0..info.shape().len()).filter(|axis| !axes.contains(axis)).collect();
    let (shape, strides): (Vec<_>, Vec<_>) =
        others.iter().chain(axes).map(|&axis| (info.shape()[axis], info.strides()[axis])).unzip();
    let size = info.dtype().size();
    let view = TensorInfo::new(info.dtype(), shape.clone()).with_strides(strides).with_offset(info.offset());
    let moved: Vec<_> =
        data::offsets(&view).iter().flat_map(|at| &bytes[at * size..][..size]).copied().collect();
    let shape = [&[1, shape[..others.len()].iter().product()], &shape[others.len()..]].concat();
    TensorView::from_bytes(&moved, TensorInfo::new(info.dtype(), shape)).unwrap().to_tensor().unwrap()
}

#[test]
fn the_reference_gives_what_a_transposition_does() {
    let pooler = reference();
    for (Problem { op, input, direction, .. }, mut rng) in depth::sample(problems(1500, DType::ALL, 7), 7) {
        let (job, weight_type) = (Job::forward(&op, &input).unwrap(), input.weights().map(TensorInfo::dtype));
        let mut plain = json!(op);
        plain["axes"].take();
        let plain: Pool = serde_json::from_value(plain).unwrap();
        let moved = |tensor: &Tensor| transposed(tensor.as_bytes(), tensor.info(), job.axes());
        let moved_indices = |indices: &[u32]| {
            let info = TensorInfo::new(DType::U32, job.output().shape());
            transposed(bytemuck::cast_slice(indices), &info, job.axes()).into_vec::<u32>().unwrap()
        };
        // Small whole numbers tie often, and add up to the same in any order.
        let mut random = |info: &TensorInfo| {
            let element = |_| data::bits_of(info.dtype(), rng.u8(..4).into()).to_le_bytes();
            let bytes =
                (0..info.element_count()).map(element).flat_map(|all| all[..info.dtype().size()].to_vec());
            TensorView::from_bytes(&bytes.collect::<Vec<_>>(), info.clone()).unwrap().to_tensor().unwrap()
        };
        let (tensor, pooled) = (random(&input.clone().without_weights()), random(job.output()));
        let weights = weight_type.map(|dtype| random(&TensorInfo::new(dtype, input.shape())));
        let indices = pooler.run_blocking(&op, &tensor).unwrap().indices.unwrap_or_default();
        let run = |op: &Pool,
                   tensor: &Tensor,
                   weights: Option<Tensor>,
                   pooled: &Tensor,
                   indices: &[u32]|
         -> Output {
            match direction {
                Direction::Forward => pooler.run_blocking(
                    op,
                    weights.iter().try_fold(tensor.view(), TensorView::with_weights).unwrap(),
                ),
                Direction::Backward => pooler.backward_blocking(op, pooled, Saved::input(tensor)),
                Direction::BackwardSaved => {
                    pooler.backward_blocking(op, pooled, Saved::input(tensor).with_indices(indices))
                }
                Direction::Unpool => pooler.unpool_blocking(op, pooled, indices, tensor.shape()),
            }
            .unwrap()
        };
        let saved = if indices.is_empty() { Vec::new() } else { moved_indices(&indices) };
        let got = run(&op, &tensor, weights.clone(), &pooled, &indices);
        let want = run(&plain, &moved(&tensor), weights.as_ref().map(moved), &moved(&pooled), &saved);

        let (values, context) = (moved(&got.values), format!("{direction:?} {} on {input:?}", op.to_json()));
        assert_eq!(values.shape(), want.values.shape(), "{context}");
        let dtype = values.info().dtype();
        for (got, want) in data::values(&values).into_iter().zip(data::values(&want.values)) {
            let slack =
                if dtype.is_float() { data::last_place(dtype, want) + 1e-13 * want.abs() } else { 0.0 };
            let agrees = got == want || (got - want).abs() <= slack || (got.is_nan() && want.is_nan());
            assert!(agrees, "{got} is not {want}: {context}");
        }
        assert!(got.indices.as_deref().map(moved_indices) == want.indices, "{context}");
    }
}

#[test]
fn the_cpu_takes_any_rank_and_a_prepared_job_up_to_five() {
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    depth::sample(problems(800, DType::ALL, 8), 7)
        .for_each(|(problem, mut rng)| problem.instance(&mut rng).check_on(&pooler));
    let kernels: Vec<_> = depth::sample(problems(1500, DType::ALL, 5), 7)
        .map(|(problem, mut rng)| problem.check_on_cpu(&mut rng))
        .collect();
    assert!(kernels.iter().any(|name| name.starts_with("reordered")));
}

#[test]
fn every_family_takes_up_to_five_axes() {
    for (number, (problem, mut rng)) in depth::sample(on_gpus(600, 5).into_iter().enumerate(), 23) {
        problem.check(&forced(DeviceClass::ALL[number / 4 % 2], Family::ALL[number % 4]), &mut rng);
    }
}

#[test]
fn host_calls_on_a_gpu_take_any_rank_whole_and_in_slabs() {
    let pooler = Pooler::from(gpu().with_target(Target::default().with_family(Family::General)));
    for (problem, mut rng) in depth::sample(on_gpus(200, 7), 17) {
        let instance = problem.instance(&mut rng);
        instance.check_on(&pooler);
        let budget = problem.input.buffer_size().max(2000);
        if let Err(error) = instance.try_check_on(&pooler.clone().with_memory_budget(budget)) {
            assert_eq!(error.kind(), ErrorKind::OverLimit, "{error}");
        }
    }
}

#[test]
fn an_argmax_over_channels_gives_each_pixels_class() {
    let scores = TensorView::new(&[1.0_f32, 6.0, 5.0, 2.0, 5.0, 4.0], [1, 3, 1, 2]).unwrap();
    for pooler in poolers() {
        let best = pooler.run_blocking(&Pool::argmax(Window::Global).axes([1]), &scores).unwrap();
        assert_eq!((best.values.shape(), best.indices), (&[1, 1, 1, 2][..], Some(vec![1, 0])));
    }
}

#[test]
fn an_array_may_be_empty_along_any_axis_that_is_not_pooled() {
    let arrays: [(&[usize], &[usize]); 4] = [
        (&[0, 4], &[0, 2]),
        (&[3, 4, 0], &[3, 2, 0]),
        (&[0, 4, 0, 2], &[0, 2, 0, 2]),
        (&[2, 4, 3, 2, 0, 2, 3], &[2, 2, 3, 2, 0, 2, 3]),
    ];
    for pooler in poolers() {
        for (shape, pooled) in arrays {
            let (op, input) = (Pool::argmax(2).axes([1]), TensorView::new::<f32>(&[], shape).unwrap());
            let output = pooler.run_blocking(&op, &input).unwrap();
            assert_eq!((output.values.shape(), output.indices), (pooled, Some(vec![])));
            assert_eq!(
                pooler.unpool_blocking(&op, &output.values, &[], shape).unwrap().values.shape(),
                shape
            );
            assert_eq!(pooler.peaks_blocking(&Peaks::new(3, 5).axes([1]), &input).unwrap().lists().len(), 0);
        }
    }
}

#[test]
fn each_position_along_the_other_axes_has_the_peaks_of_its_transposition() {
    for number in 0..150 {
        let mut rng = Rng::with_seed(number);
        let (count, rank) = (rng.usize(1..=3), rng.usize(3..=6));
        let mut axes: Vec<_> = (0..rank).collect();
        rng.shuffle(&mut axes);
        let others = axes.split_off(count);
        let shape: Vec<_> =
            (0..rank).map(|axis| rng.usize(1..if others.contains(&axis) { 4 } else { 9 })).collect();
        let elements: Vec<_> = (0..shape.iter().product()).map(|_: usize| rng.u8(..6)).collect();
        let input = TensorView::new(&elements, shape).unwrap();
        let search = Peaks::new((0..count).map(|_| 1 + 2 * rng.u32(..3)).collect::<Vec<_>>(), 4);

        let plain = transposed(&elements, input.info(), &axes);
        let want = reference().peaks_blocking(&search.clone().per_channel(), &plain).unwrap();
        let want: Vec<Vec<_>> =
            want.lists().map(|list| list.map(|peak| want.position(&peak)[2..].to_vec()).collect()).collect();
        let search = search.axes(axes.iter().map(|&axis| axis as isize).collect::<Vec<_>>());
        for pooler in &poolers()[usize::from(!depth::takes(number as usize, 29))..] {
            let found = pooler.peaks_blocking(&search, &input).unwrap();
            let along_axes = |peak: wgpu_pooling::Peak| {
                let position = found.position(&peak);
                let at: u64 =
                    position.iter().zip(input.info().strides()).map(|(&at, step)| at as u64 * step).sum();
                assert_eq!(peak.value, elements[at as usize].into());
                axes.iter().map(|&axis| position[axis]).collect::<Vec<_>>()
            };
            let got: Vec<Vec<_>> = found.lists().map(|list| list.map(along_axes).collect()).collect();
            assert_eq!(got, want, "{search:?} on {:?}", input.info());
        }
    }
}

#[test]
fn the_axes_of_a_layout_get_that_layouts_kernels() {
    let input = TensorInfo::new(DType::F32, [2, 16, 20, 24]);
    for (layout, axes) in [(Layout::ChannelsFirst, [2, 3]), (Layout::ChannelsLast, [1, 2])] {
        for op in [Pool::argmax(3).stride(2), Pool::avg(Window::Global), Pool::avg(9).stride(1)] {
            let kernels = |op: Pool| {
                let job = Job::forward(&op, &input).unwrap();
                let program = Program::new(&job, &Target::default()).unwrap();
                let shaders: Vec<_> = program.dispatches().iter().map(|dispatch| dispatch.wgsl()).collect();
                (shaders, CpuPrepared::new(&job).unwrap().kernel_name())
            };
            assert!(kernels(op.clone().axes(axes)) == kernels(op.layout(layout)));
        }
    }
}

#[test]
fn a_plain_mask_goes_into_a_texture() {
    let job =
        |axes| Job::forward(&Pool::max([2, 1]).axes(axes), &TensorInfo::new(DType::F32, [8, 6])).unwrap();
    let written = job([0, 1]).with_output_texture(TexelFormat::R32Float).unwrap();
    assert_eq!(written.output_texture(), Some(TextureInfo::new(TexelFormat::R32Float, 6, 4)));
    assert_eq!(job([1, 0]).with_output_texture(TexelFormat::R32Float).unwrap_err().field(), Some("axes"));
}

#[test]
fn axes_that_make_no_sense_are_refused_by_name() {
    let refusal = |op: Pool| op.output_shape(&[4, 4, 4, 4]).unwrap_err().to_string();
    let six = Job::forward(&Pool::max(2).axes([2]), &TensorInfo::new(DType::U8, [2; 6])).unwrap();
    let refusals = [
        (refusal(Pool::max(2).axes([4])), "a 4D array has no axis 4"),
        (refusal(Pool::max(2).axes([-5])), "a 4D array has no axis -5"),
        (refusal(Pool::max(2).axes([3, -1])), "axis 3 is given twice"),
        (refusal(Pool::max(2).axes([])), "one to three axes"),
        (refusal(Pool::max(2).axes([0, 1, 2, 3])), "one to three axes"),
        (refusal(Pool::max(2).axes([1]).layout(Layout::ChannelsFirst)), "give one or the other"),
        (refusal(Pool::max([2, 2]).axes([1])), "invalid window"),
        (refusal(Pool::max(2).axes([1]).indices(Indices::Tensor)), "needs a layout"),
        (Program::new(&six, &Target::default()).unwrap_err().to_string(), "outside a Pooler"),
        (CpuPrepared::new(&six).unwrap_err().to_string(), "outside a Pooler"),
    ];
    for (message, expected) in refusals {
        assert!(message.contains(expected), "\"{message}\" lacks \"{expected}\"");
    }
}
