//! Long jobs go to the device in bounded submissions, and one that is stopped early is noticed.

use wgpu_pooling::{
    Backend, Bindings, Bound, DType, Dispatch, Family, GpuPooler, Job, Pool, Pooler, Program, TensorInfo,
    TensorView, wgpu,
};

use super::machine::{Machine, logged};

/// The general family reads every tap of every window, so a small tensor is a lot of work for it.
fn slow_gpu() -> GpuPooler {
    let gpu = GpuPooler::new_blocking().unwrap();
    gpu.clone().with_target(gpu.target().clone().with_family(Family::General))
}

/// The smallest job of its kind that costs more than `cost`.
fn job_over(gpu: &GpuPooler, cost: f64) -> Job {
    let job = |batch| {
        Job::forward(&Pool::max(31).stride(1), &TensorInfo::new(DType::F32, [batch, 1, 130, 230])).unwrap()
    };
    let cost_of = |job: &Job| {
        Program::new(job, gpu.target()).unwrap().dispatches().iter().map(Dispatch::cost).sum::<f64>()
    };
    (1..1000).map(job).find(|job| cost_of(job) > cost).unwrap()
}

#[track_caller]
fn assert_unfinished(result: wgpu_pooling::Result<wgpu_pooling::Output>) {
    let error = result.unwrap_err();
    assert!(error.code() == "device" && error.to_string().contains("didn't finish"), "{error}");
}

#[test]
fn a_long_call_is_several_submissions_and_fails_if_an_early_one_is_stopped() {
    Machine::inside(&[("SHIM_STOP", "3")], || {
        let gpu = slow_gpu();
        let (job, pooler) = (job_over(&gpu, 1.0), Pooler::from(gpu));
        let elements: Vec<_> = (0..job.input().element_count()).map(|_| fastrand::f32()).collect();
        let input = TensorView::new(&elements, job.input().shape()).unwrap();
        let want =
            Pooler::with_backend_blocking(Backend::Cpu).unwrap().run_blocking(job.op(), &input).unwrap();
        assert!(pooler.run_blocking(job.op(), &input).unwrap() == want);
        assert_eq!(logged("shim.log", "submit"), 2);

        assert_unfinished(pooler.run_blocking(job.op(), &input));
        assert_eq!(logged("shim.log", "submit"), 4);
    });
}

#[test]
fn a_short_call_is_one_submission_and_fails_if_that_is_stopped() {
    Machine::inside(&[("SHIM_STOP", "1")], || {
        let pooler = Pooler::with_backend_blocking(Backend::Gpu).unwrap();
        let (op, input) = (Pool::max(2), TensorView::new(&[1.0_f32, 5.0, 3.0, 2.0], [1, 1, 4]).unwrap());
        assert_unfinished(pooler.run_blocking(&op, &input));
        assert_eq!(pooler.run_blocking(&op, &input).unwrap().values.as_slice::<f32>().unwrap(), [5.0, 3.0]);
        assert_eq!(logged("shim.log", "submit"), 2);
    });
}

#[test]
fn a_bound_job_splits_into_the_fewest_pieces_that_each_fit_a_submission() {
    Machine::inside(&[], || {
        let gpu = slow_gpu();
        for (cost, count) in [(0.0, 1), (3.5, 4)] {
            let job = job_over(&gpu, cost);
            let [input, output] = [job.input(), job.output()].map(|info| {
                let (size, usage) = (info.buffer_size(), wgpu::BufferUsages::STORAGE);
                gpu.device().create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size,
                    usage,
                    mapped_at_creation: false,
                })
            });
            let bound =
                gpu.prepare(&job).unwrap().bind(Bindings::new().input(&input).output(&output)).unwrap();
            let costs: Vec<_> = bound.split().iter().map(Bound::cost).collect();
            assert!(costs.len() == count && costs.iter().all(|&cost| cost <= 1.0), "{costs:?}");
            assert!(
                bound.cost() > cost && (costs.iter().sum::<f64>() - bound.cost()).abs() < 1e-9,
                "{costs:?}"
            );
        }
    });
}
