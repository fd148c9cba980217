//! Lost devices, failed allocations, dropped futures, many threads and many calls.

use std::ops::Range;
use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Waker};

use fastrand::Rng;
use wgpu_pooling::{
    Bindings, DType, DeviceClass, Error, Family, Job, Output, Pool, Pooler, Reduce, Store, TensorInfo,
    TensorView, wgpu,
};

use crate::support::harness::Problem;
use crate::support::{forced, gpu, open, poolers, upload};

const LINE: [f32; 4] = [1.0, 5.0, 3.0, 2.0];

fn line() -> TensorView<'static> {
    TensorView::new(&LINE, [1, 1, 4]).unwrap()
}

#[track_caller]
fn works(pooler: &Pooler) {
    assert_eq!(
        pooler.run_blocking(&Pool::max(2), line()).unwrap().values.as_slice::<f32>().unwrap(),
        [5.0, 3.0]
    );
}

#[test]
fn a_destroyed_buffer_or_device_gives_an_error_and_a_new_pooler_works() {
    let gpu = open(wgpu::Limits::default());
    let [x, y, z] = [16, 8, 16].map(|size| upload(&gpu, &vec![0; size]));
    x.destroy();
    let prepared = gpu.prepare(&Job::forward(&Pool::max(2), line().info()).unwrap()).unwrap();
    assert_eq!(prepared.bind(Bindings::new().input(&x).output(&y)).unwrap_err().code(), "device");

    gpu.device().destroy();
    // The first has its kernel already, and the second must compile one.
    for op in [Pool::max(2), Pool::avg(3)] {
        assert_eq!(Pooler::from(gpu.clone()).run_blocking(&op, line()).unwrap_err().code(), "device");
    }
    assert_eq!(prepared.bind(Bindings::new().input(&z).output(&y)).unwrap_err().code(), "device");
    works(&open(wgpu::Limits::default()).into());
}

#[test]
fn a_device_that_is_lost_during_a_call_gives_an_error() {
    let (op, ones) = (Pool::argmax(2), vec![1_u8; 1 << 22]);
    let input = TensorView::new(&ones, [1, 1, ones.len()]).unwrap();
    for blocking in [false, true] {
        let gpu = open(wgpu::Limits::default());
        // wgpu calls this when the call submits its work, or at the latest when it first waits for it.
        // Either is before the indices are read back.
        let (device, (sender, lost)) = (gpu.device().clone(), mpsc::channel());
        gpu.queue().on_submitted_work_done(move || {
            device.destroy();
            sender.send(()).unwrap();
        });
        assert!(lost.try_recv().is_err(), "the device was lost before the call");
        let pooler = Pooler::from(gpu);
        let result = if blocking {
            pooler.run_blocking(&op, &input)
        } else {
            pollster::block_on(pooler.run(&op, &input))
        };
        assert_eq!(result.err().map(|error| error.code()), Some("device"));
        assert_eq!(lost.try_recv(), Ok(()));
    }
}

#[test]
fn a_device_that_is_lost_between_slabs_ends_the_stream_with_an_error() {
    struct Fatal(wgpu::Device, Vec<f32>);
    impl Store for Fatal {
        type Error = Error;

        fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Error> {
            line().crop(region)
        }

        fn write(&mut self, _: &[Range<usize>], output: Output) -> Result<(), Error> {
            self.0.destroy();
            self.1.extend(output.values.as_slice::<f32>()?);
            Ok(())
        }
    }
    let gpu = open(wgpu::Limits::default());
    let (job, mut store) =
        (Job::forward(&Pool::max(2), line().info()).unwrap(), Fatal(gpu.device().clone(), vec![]));
    // One window and its result fill a slab.
    assert_eq!(Pooler::from(gpu).stream_blocking(&job, 12, &mut store).unwrap_err().code(), "device");
    assert_eq!(store.1, [5.0]);
}

#[test]
fn an_allocation_that_cant_be_made_is_an_error() {
    let small = open(wgpu::Limits { max_buffer_size: 1 << 16, ..wgpu::Limits::default() });
    let job = Job::forward(&Pool::max(17).stride(1), &TensorInfo::new(DType::U8, [1, 1, 400, 400])).unwrap();
    assert_eq!(small.prepare(&job).unwrap_err().code(), "limit");
    works(&small.into());

    for pooler in poolers() {
        let error = pooler.run_blocking(
            &Pool::max(1).padding(50_000_000),
            TensorView::new(&[1.0_f32], [1, 1, 1, 1]).unwrap(),
        );
        assert_eq!(error.unwrap_err().code(), "outOfMemory");
        works(&pooler);
    }
}

#[test]
fn a_future_that_is_dropped_halfway_leaves_the_pooler_working() {
    let (pooler, op) = (Pooler::from(gpu()), Pool::max(2));
    for _ in 0..50 {
        let _ = pin!(pooler.run(&op, line())).poll(&mut Context::from_waker(Waker::noop()));
        works(&pooler);
    }
}

#[test]
fn futures_can_move_between_threads() {
    let (pooler, op) = (Pooler::from(gpu()), Pool::max(2));
    let call = pooler.run(&op, line());
    let output = std::thread::scope(|scope| scope.spawn(|| pollster::block_on(call)).join().unwrap());
    assert_eq!(output.unwrap().values.as_slice::<f32>().unwrap(), [5.0, 3.0]);
}

#[test]
fn eight_threads_share_one_pooler_and_get_only_their_own_errors() {
    for pooler in &poolers()[..2] {
        std::thread::scope(|scope| {
            for seed in 0..8 {
                scope.spawn(move || {
                    let mut rng = Rng::with_seed(seed);
                    for _ in 0..25 {
                        let input = TensorInfo::new(DType::F32, [rng.usize(1..4), 3, rng.usize(2..30), 8]);
                        Problem::new(Pool::argmax(2), input).instance(&mut rng).check_on(pooler);
                        assert_eq!(
                            pooler.run_blocking(&Pool::max(9), line()).unwrap_err().code(),
                            "descriptor"
                        );
                    }
                });
            }
        });
    }
}

#[test]
fn ten_thousand_changing_calls_hold_on_to_nothing() {
    let on_gpu = forced(DeviceClass::Software, Family::General);
    for pooler in [Pooler::from(on_gpu), poolers()[1].clone()] {
        let (mut rng, bytes) = (Rng::with_seed(3), vec![7_u8; 1 << 13]);
        let mut calls = |count: u32| {
            for _ in 0..count {
                let reduce = *rng.choice(&[Reduce::Max, Reduce::Min, Reduce::Avg]).unwrap();
                let op = Pool::new(reduce, [rng.u32(1..9), rng.u32(5..9)])
                    .stride(rng.u32(1..5))
                    .clamp(rng.f32(), None);
                let info = TensorInfo::new(
                    DType::U8,
                    [rng.usize(1..3), rng.usize(1..4), rng.usize(9..30), rng.usize(9..30)],
                );
                let output = pooler.run_blocking(&op, TensorView::from_bytes(&bytes, info).unwrap()).unwrap();
                assert_eq!(output.values.as_bytes()[0], 7);
            }
        };
        calls(1000);
        // wgpu keeps a record of every buffer and bind group on this heap, so a leak of those shows too.
        let kept = allocation_counter::measure(|| calls(10_000)).bytes_current;
        assert!(kept < 80_000, "{kept} bytes were kept");
    }
}
