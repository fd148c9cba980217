//! Where a job's outputs lie among its inputs.

use fastrand::Rng;
use wgpu_pooling::{Border, DType, Job, Padding, Peaks, Pool, Rounding, TensorInfo, TensorView, Window};

use crate::support::harness::Direction;
use crate::support::{draw, reference};

fn line(op: Pool, length: usize) -> Job {
    Job::forward(&op.axes([0]), &TensorInfo::new(DType::F64, [length])).unwrap()
}

#[test]
fn an_outputs_centre_is_the_mean_of_its_taps_positions() {
    let ramp: Vec<_> = (0..24).map(f64::from).collect();
    let ops = [
        Pool::avg(2),
        Pool::avg(3).stride(2),
        Pool::avg(3).stride(1).dilation(4),
        Pool::avg(24),
        Pool::avg(Window::Global),
        Pool::avg(Window::adaptive(6)),
    ];
    for job in ops.map(|op| line(op, ramp.len())) {
        let means = reference().run_blocking(job.op(), TensorView::new(&ramp, [24]).unwrap()).unwrap().values;
        let centres: Vec<_> = (0..means.shape()[0]).map(|at| job.sampling().unwrap()[0].centre(at)).collect();
        assert_eq!(centres, means.as_slice::<f64>().unwrap(), "{}", job.op().to_json());
    }
}

#[test]
fn padding_moves_the_origin_and_a_partial_window_does_not() {
    let same = || Pool::avg(5).stride(1).padding(Padding::Same);
    for (op, want) in [
        (same(), (0.0, 1.0)),
        (same().border(Border::Edge), (0.0, 1.0)),
        (Pool::max(3).stride(2).padding(1), (-0.5, 2.0)),
        (Pool::max(4).rounding(Rounding::Ceil), (0.0, 4.0)),
    ] {
        let sampling = line(op, 9).sampling().unwrap()[0];
        assert_eq!((sampling.origin, sampling.step), want);
    }
    let tensor = Job::forward(&Pool::max([2, 3]), &TensorInfo::new(DType::U8, [2, 3, 8, 9])).unwrap();
    assert!(tensor.sampling().unwrap().iter().map(|axis| axis.step).eq([1.0, 1.0, 2.0, 3.0]));
    assert!(Job::peaks(&Peaks::new(3, 1), tensor.input()).unwrap().sampling().is_err());
}

#[test]
fn spans_cover_the_output_and_name_the_input_of_its_regions() {
    let spans = line(Pool::max(3).stride(2), 11).spans(0, &[0, 4, 5, 6, 10]).unwrap();
    let ranges: Vec<_> = spans.into_iter().map(|span| (span.output, span.input)).collect();
    assert_eq!(ranges, [(0..2, 0..5), (2..3, 4..7), (3..5, 6..11)]);

    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let problem = draw::axes_problem(&mut rng, &[DType::U8], 6, Direction::Forward);
        let job = Job::forward(&problem.op, &problem.input).unwrap();
        let (shape, axis) = (job.output().shape(), rng.usize(..job.output().shape().len()));
        let starts: Vec<_> = (0..job.input().shape()[axis]).step_by(rng.usize(1..20)).collect();
        let spans = job.spans(axis, &starts).unwrap();
        assert!(spans.iter().flat_map(|span| span.output.clone()).eq(0..shape[axis]), "{problem:?}");
        for span in spans {
            let mut region: Vec<_> = shape.iter().map(|&size| 0..size).collect();
            region[axis] = span.output;
            assert_eq!(job.region(&region).unwrap().input()[axis], span.input, "{problem:?}");
        }
    }
}
