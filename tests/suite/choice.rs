//! Which back end runs a call.

use wgpu_pooling::{Backend, DType, Error, ErrorKind, Job, Pool, Pooler, Target, TensorInfo};

use crate::support::gpu;

fn job(op: Pool, dtype: DType, side: usize) -> Job {
    Job::forward(&op, &TensorInfo::new(dtype, [1, 1, side, side])).unwrap()
}

#[test]
fn a_gpu_that_fails_to_open_leaves_the_cpu_and_the_reason() {
    for (error, reason) in [
        (Error::no_adapter("Install one."), "there is no GPU adapter"),
        (Error::device("no GPU adapter was found"), "the GPU couldn't be opened"),
    ] {
        let pooler = Pooler::gpu_or_cpu(Err(error)).unwrap();
        assert_eq!((pooler.backend(), pooler.reason()), (Backend::Cpu, reason));
    }
}

#[test]
fn only_a_real_gpu_is_chosen_and_what_it_cannot_run_goes_to_the_cpu() {
    let demanded = Pooler::from(gpu());
    let chosen = Pooler::gpu_or_cpu(Ok(demanded.clone())).unwrap();
    let usual = if demanded.device_name().contains("software") { Backend::Cpu } else { Backend::Gpu };
    let [narrow, wide] = [DType::F32, DType::F64].map(|dtype| job(Pool::median(15).stride(1), dtype, 2000));
    assert_eq!([&narrow, &wide].map(|job| chosen.for_job(job).unwrap().backend()), [usual, Backend::Cpu]);
    assert_eq!(demanded.for_job(&narrow).unwrap().backend(), Backend::Gpu);
    assert_eq!(demanded.for_job(&wide).unwrap_err().kind(), ErrorKind::BeyondGpus);
}

#[test]
fn a_real_gpu_gets_only_the_calls_that_repay_their_transfers() {
    let chosen = Pooler::gpu_or_cpu(Ok(gpu().with_target(Target::default()).into())).unwrap();
    assert_eq!((chosen.backend(), chosen.reason()), (Backend::Gpu, "there is a real GPU"));
    let median = || Pool::median(15).stride(1);
    let jobs =
        [job(Pool::max(2), DType::F32, 2000), job(median(), DType::F32, 16), job(median(), DType::F32, 2000)];
    assert_eq!(
        jobs.map(|job| chosen.for_job(&job).unwrap().backend()),
        [Backend::Cpu, Backend::Cpu, Backend::Gpu]
    );
}

#[test]
fn the_soonest_looks_for_a_gpu_only_for_a_costly_job_that_one_can_run() {
    let (pooler, median) = (Pooler::soonest(), || Pool::median(7).stride(1));
    let light = [
        job(Pool::max(7).stride(1), DType::F32, 4000),
        job(median(), DType::F32, 400),
        job(median(), DType::U8, 4000),
        job(median(), DType::F64, 4000),
    ];
    for job in light {
        assert_eq!(pooler.for_job(&job).unwrap().reason(), "it is done sooner than a GPU");
    }
    let heavy = pooler.for_job(&job(Pool::median(31).stride(1), DType::F32, 8000)).unwrap();
    assert_eq!(heavy.reason(), Pooler::new_blocking().unwrap().reason());
}
