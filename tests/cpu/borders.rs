//! Windows that reach far into a border.

use fastrand::Rng;
use wgpu_pooling::{
    Backend, Border, DType, ErrorKind, Padding, Pool, Pooler, Reduce, TensorInfo, TensorView,
};

use crate::support::harness::Problem;

const BORDERS: [Border; 3] = [Border::Edge, Border::Reflect, Border::Symmetric];

#[test]
fn shortened_windows_give_what_the_reference_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1500 {
        let border = *rng.choice(&[&BORDERS[..], &[Border::Constant(9.into())]].concat()).unwrap();
        let (taps, dilation) = match rng.u8(..3) {
            0 => (rng.u32(100..400), rng.u32(1..4)),
            1 => (rng.u32(2..6), rng.u32(30..200)),
            _ => (rng.u32(2..6), rng.u32(1..100_000_000)),
        };
        let (extent, more) = ((taps - 1) * dilation + 1, rng.u32(..40));
        let before = if rng.bool() {
            rng.u32(..=extent)
        } else {
            (rng.u32(..taps) * dilation).saturating_sub(rng.u32(..9))
        };
        let reduce = rng.choice([Reduce::Max, Reduce::Min, Reduce::Avg, Reduce::Median]).unwrap();
        let op = Pool::new(reduce, [1, taps]).dilation([1, dilation]).stride([1, rng.u32(1..4)]);
        let op = op.padding([[0, 0], [before + more, extent - before]]).border(border);
        Problem::new(op, TensorInfo::new(DType::I16, [1, 1, 2, rng.usize(1..9)])).check_on_cpu(&mut rng);
    }
}

#[test]
fn a_vast_window_takes_little_memory_or_is_refused_at_once() {
    let (pooler, pixels) =
        (Pooler::with_backend_blocking(Backend::Cpu).unwrap(), Vec::from_iter(0..64 * 64_u16));
    let run = |op: Pool, border| {
        let (op, mut result) = (op.stride(1).padding(Padding::Same).border(border), None);
        let input = TensorView::new(&pixels, [1, 1, 64, 64]).unwrap();
        let counted = allocation_counter::measure(|| result = Some(pooler.run_blocking(&op, input)));
        assert!(counted.bytes_max < 1 << 20, "{} took {} bytes", op.to_json(), counted.bytes_max);
        result.unwrap()
    };
    for border in BORDERS {
        assert_eq!(
            run(Pool::max(1_000_000_000), border).unwrap().values.as_slice::<u16>().unwrap(),
            [4095; 4096]
        );
        run(Pool::avg(4).dilation(300_000_000), border).unwrap();
        for op in [Pool::avg(1_000_000_000), Pool::median(100_000)] {
            let error = run(op, border).unwrap_err();
            assert!(
                error.kind() == ErrorKind::OverLimit && error.to_string().contains("with a border"),
                "{error}"
            );
        }
    }
}
