//! `GpuPooler::compile`.

use wgpu_pooling::{GpuPooler, Job, Pool, Program, TensorView};

#[test]
fn kernels_that_were_compiled_one_by_one_are_not_compiled_again() {
    let (gpu, input) = (GpuPooler::new_blocking().unwrap(), TensorView::new(&[0_u8; 8], [1, 1, 8]).unwrap());
    let job = Job::forward(&Pool::max(2), input.info()).unwrap();
    for dispatch in Program::new(&job, gpu.target()).unwrap().dispatches() {
        gpu.compile(dispatch).unwrap();
    }
    let compiled = gpu.cache_stats().misses;
    gpu.prepare(&job).unwrap();
    assert!(compiled > 0 && gpu.cache_stats().misses == compiled);
}
