//! The loops for filters, at sizes that reach them.

use fastrand::Rng;
use wgpu_pooling::{
    Backend, Border, DType, Divisor, Footprint, Layout, Nan, Padding, Pool, Pooler, Reduce, TensorInfo,
    TensorView,
};

use crate::in_pool;
use crate::support::harness::Problem;
use crate::support::{depth, draw};

fn with_any_border(rng: &mut Rng, op: Pool) -> Pool {
    let border =
        rng.choice([None, Some(Border::Edge), Some(Border::Reflect), Some(Border::Constant(3.into()))]);
    border.flatten().into_iter().fold(op.padding(Padding::Same), Pool::border)
}

#[test]
fn every_ladder_and_run_is_right_on_long_rows() {
    let types = [DType::U8, DType::I8, DType::U16, DType::I16, DType::F32, DType::F64];
    for number in depth::sample(0..900 * draw::setting("POOLING_SCALE"), 5) {
        let mut rng = Rng::with_seed(draw::setting("POOLING_SEED") << 40 | number);
        let window =
            if rng.bool() { [rng.u32(1..3), rng.u32(1..700)] } else { [rng.u32(6..40), rng.u32(1..6)] };
        let reduce = rng.choice([Reduce::Max, Reduce::Min, Reduce::Avg, Reduce::Avg, Reduce::Std]).unwrap();
        let op = Pool::new(reduce, window)
            .stride([*rng.choice(&[1, 1, 2]).unwrap(), 1])
            .layout(Layout::ChannelsLast);
        let op = with_any_border(&mut rng, op);
        let op = if rng.u8(..4) == 0 { op.nodata(1) } else { op };
        let shape =
            [1, rng.usize(1..=2 * window[0] as usize), rng.usize(60..300), *rng.choice(&[1, 3]).unwrap()];
        let input = TensorInfo::new(*rng.choice(&types).unwrap(), shape);
        Problem { views: rng.u8(..4) == 0, ..Problem::new(op, input) }.check_on_cpu(&mut rng);
    }
}

#[test]
fn a_mean_of_16_bits_is_exact_on_both_sides_of_every_half() {
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    for taps in [2_usize, 9, 33, 961, 32_767] {
        let sums = [0, 1, 77, 40_000, 65_533]
            .map(|mean| [0, 1, 2, 3].map(|step| mean * taps + taps / 2 + step - 1))
            .concat();
        let elements: Vec<_> =
            (0..taps).flat_map(|row| sums.iter().map(move |sum| ((sum + row) / taps) as u16)).collect();
        for divisor in [taps, 1, 1 << 23] {
            let op = Pool::avg([taps as u32, 1]).divisor(Divisor::Fixed(divisor as u32));
            let means = pooler
                .run_blocking(&op, TensorView::new(&elements, [1, 1, taps, sums.len()]).unwrap())
                .unwrap();
            let want: Vec<_> =
                sums.iter().map(|sum| ((sum + divisor / 2) / divisor).min(65_535) as u16).collect();
            assert_eq!(means.values.as_slice::<u16>().unwrap(), want, "{taps} taps over {divisor}");
        }
    }
}

#[test]
fn ranked_windows_are_right_along_each_axis_and_across_tiles() {
    let windows: [(&[u32], &[usize]); 5] = [
        (&[301], &[2500]),
        (&[15, 17], &[60, 70]),
        (&[151, 1], &[500, 9]),
        (&[5, 7, 9], &[7, 25, 33]),
        (&[1, 211], &[3, 900]),
    ];
    let (types, mut ranked) = ([DType::U16, DType::I32, DType::F32, DType::F64, DType::I64, DType::I8], 0);
    let numbers: Vec<_> = depth::sample(0..300 * draw::setting("POOLING_SCALE"), 7).collect();
    for &number in &numbers {
        let mut rng = Rng::with_seed(draw::setting("POOLING_SEED") << 40 | number);
        let ((window, sizes), dtype) = (windows[number as usize % 5], *rng.choice(&types).unwrap());
        let other = if dtype.is_float() { Reduce::Median } else { Reduce::Mode };
        let reduce = rng.choice([Reduce::Median, Reduce::Quantile(0.83), other]).unwrap();
        let (layout, stride) = (*rng.choice(Layout::ALL).unwrap(), *rng.choice(&[1, 1, 2]).unwrap());
        let op = with_any_border(&mut rng, Pool::new(reduce, window).stride(stride).layout(layout));
        let options =
            [op.clone().nodata(0), op.clone().nan(Nan::Ignore), op.clone().footprint(Footprint::Disc), op];
        let mut input = TensorInfo::new(dtype, draw::shaped(layout, rng.usize(1..3), sizes));
        if rng.u8(..4) == 0 {
            input = input.clone().with_weights(&draw::weights(&mut rng, input.shape())).unwrap();
        }
        let problem = Problem::new(rng.choice(options).unwrap(), input);
        ranked += usize::from(in_pool(3, || problem.check_on_cpu(&mut rng)).starts_with("ranked"));
    }
    assert!(3 * ranked > 2 * numbers.len(), "only {ranked} were ranked");
}

#[test]
fn a_long_rolling_median_may_leap_from_one_end_of_its_tile_to_the_other() {
    let (taps, pooler) = (20_001, Pooler::with_backend_blocking(Backend::Cpu).unwrap());
    let series: Vec<_> = (0..70_000).map(|at| f64::from(at % 2)).collect();
    let medians =
        pooler.run_blocking(&Pool::median(taps).stride(1), TensorView::new(&series, [1, 1, 70_000]).unwrap());
    assert!(medians.unwrap().values.as_slice::<f64>().unwrap() == &series[..50_000]);
}
