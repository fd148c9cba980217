//! The buffers of host calls.

use fastrand::Rng;
use wgpu_pooling::{DType, GpuPooler, Pool, Pooler, TensorInfo, TensorView, wgpu};

use crate::support::{data, open_with, reference};

/// One that copies into and out of the device's memory, and one that maps it if it is the host's.
fn devices() -> [GpuPooler; 2] {
    [wgpu::Features::empty(), wgpu::Features::MAPPABLE_PRIMARY_BUFFERS]
        .map(|features| open_with(features, wgpu::Limits::default()))
}

#[test]
fn nothing_of_an_earlier_call_shows_in_a_later_one_that_has_its_buffers() {
    let mut rng = Rng::with_seed(1);
    let ops = [
        Pool::max(3).stride(1).padding(1),
        Pool::min(15).stride(1).padding(7),
        Pool::argmax(3).stride(1).padding(1),
    ];
    for pooler in devices().map(Pooler::from) {
        for (op, shape) in ops
            .iter()
            .cycle()
            .zip([[1, 3, 21, 35], [1, 3, 35, 21], [3, 1, 15, 49], [1, 1, 2, 1102]].repeat(2))
        {
            let info = TensorInfo::new(DType::U8, shape);
            let bytes = data::random(&mut rng, &info, false);
            let input = TensorView::from_bytes(&bytes, info).unwrap();
            assert_eq!(
                pooler.run_blocking(op, &input).unwrap(),
                reference().run_blocking(op, &input).unwrap()
            );
        }
        pooler.free_buffers();
        let one = TensorView::new(&[7_u8], [1, 1, 1, 1]).unwrap();
        assert_eq!(pooler.run_blocking(&ops[0], one).unwrap().values.as_bytes(), [7]);
    }
}

#[test]
fn slabs_that_overlap_in_time_give_the_whole_result() {
    let info = TensorInfo::new(DType::F32, [2, 3, 300, 410]);
    let bytes = data::random(&mut Rng::with_seed(2), &info, false);
    let (op, input) = (Pool::argmax(3).stride(2).padding(1), TensorView::from_bytes(&bytes, info).unwrap());
    for pooler in devices().map(Pooler::from) {
        let whole = pooler.run_blocking(&op, &input).unwrap();
        let in_slabs = pooler.with_memory_budget(1 << 20);
        assert_eq!(in_slabs.run_blocking(&op, &input).unwrap(), whole);
        assert_eq!(pollster::block_on(in_slabs.run(&op, &input)).unwrap(), whole);
    }
}
