//! Hearing how far a call has come, and stopping it.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use wgpu_pooling::{
    Backend, CpuPrepared, ErrorKind, Job, Pool, Pooler, Progress, Pyramid, Reduce, Slices, TensorView,
};

use crate::in_pool;
use crate::support::chunks::Chunks;

/// It stops a call at the first share above this.
fn listening(most: f64) -> (Progress, Arc<Mutex<Vec<f64>>>) {
    let (heard, caller) = (Arc::new(Mutex::new(Vec::new())), std::thread::current().id());
    let kept = Arc::clone(&heard);
    let report = move |share| {
        assert_eq!(std::thread::current().id(), caller);
        kept.lock().unwrap().push(share);
        if share > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    (Progress::new(report), heard)
}

fn cpu(progress: Progress) -> Pooler {
    Pooler::with_backend_blocking(Backend::Cpu).unwrap().with_progress(progress)
}

#[test]
fn shares_rise_and_a_break_stops_a_call_whole_or_streamed() {
    let pixels: Vec<_> = (0..400 * 400_u32).map(|at| (at.wrapping_mul(at) >> 3) as u16).collect();
    let (input, op) = (TensorView::new(&pixels, [1, 1, 400, 400]).unwrap(), Pool::median(21).stride(1));
    let job = Job::forward(&op, input.info()).unwrap();
    for (is_streamed, most) in [(false, 2.0), (false, 0.2), (true, 2.0), (true, 0.2)] {
        let (result, heard) = in_pool(1, || {
            let (progress, heard) = listening(most);
            let result = match is_streamed {
                true => cpu(progress).stream_blocking(&job, 100_000, &mut Chunks::new(&job, input.clone())),
                false => cpu(progress).run_blocking(&op, &input).map(drop),
            };
            (result, heard.lock().unwrap().clone())
        });
        assert_eq!(result.err().map(|error| error.kind()), (most < 1.0).then_some(ErrorKind::Cancelled));
        let last = heard[heard.len() - 1];
        assert!(
            heard.is_sorted()
                && heard[0] == 0.0
                && if most < 1.0 { last < 0.6 } else { (0.6..=1.0).contains(&last) }
        );
    }

    // The pool's threads stop too, and a prepared job can be run again.
    let (mut output, want) =
        (vec![0_u16; 380 * 380], cpu(listening(2.0).0).run_blocking(&op, &input).unwrap());
    let mut prepared = CpuPrepared::new(&job).unwrap().with_progress(listening(-1.0).0);
    let error = prepared.run(Slices::new().input(&pixels).output(&mut output)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    prepared.with_progress(listening(2.0).0).run(Slices::new().input(&pixels).output(&mut output)).unwrap();
    assert!(output == want.values.as_slice::<u16>().unwrap());
}

#[test]
fn a_pyramid_pools_nothing_more_once_it_has_come_to_one_element() {
    let reports = |levels| {
        let (progress, heard) = listening(2.0);
        let pyramid = Pyramid::new(Pool::new(Reduce::Sum, 2), levels);
        let made =
            cpu(progress).pyramid_blocking(&pyramid, TensorView::new(&[1_u8; 16], [4, 4]).unwrap()).unwrap();
        assert_eq!(
            (made.len(), made[made.len() - 1].as_slice::<u32>().unwrap()),
            (levels as usize, &[16][..])
        );
        heard.lock().unwrap().len()
    };
    assert_eq!(reports(31), reports(2));
}
