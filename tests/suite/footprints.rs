//! Windows that keep only some of their taps. The random problems of the other files draw them too.

use fastrand::Rng;
use wgpu_pooling::{
    Border, DType, DeviceClass, Divisor, Family, Footprint, Job, Layout, Pool, Program, Reduce, Target,
    TensorInfo,
};

use crate::support::draw::shaped;
use crate::support::harness::Problem;
use crate::support::lines::{gives, line};
use crate::support::textures::refused;
use crate::support::{depth, forced, poolers};

fn count(footprint: Footprint, window: &[u32]) -> usize {
    footprint.kept(window).unwrap().into_iter().filter(|&is_kept| is_kept).count()
}

#[test]
fn the_named_shapes_have_the_taps_of_scikit_images() {
    assert_eq!([5, 11, 41].map(|side| count(Footprint::Disc, &[side; 2])), [13, 81, 1257]);
    assert_eq!(count(Footprint::Disc, &[11; 3]), 515);
    assert_eq!([count(Footprint::Diamond, &[7; 2]), count(Footprint::Diamond, &[5; 3])], [25, 25]);
    assert_eq!([count(Footprint::Cross, &[5, 7]), count(Footprint::Disc, &[1, 9])], [11, 9]);
}

#[test]
fn written_taps_are_never_mirrored_and_give_the_window() {
    let op = Pool::from_json(r#"{"reduce":"sum","footprint":[1,0,0,1,1],"stride":1}"#).unwrap();
    gives(&op, &line(&[1_u8, 2, 4, 8, 16, 32]), &[25.0, 50.0]);
    assert_eq!(Pool::from_json(&op.to_json()), Ok(op));
}

#[test]
fn a_tap_that_is_left_out_is_missing_whatever_its_value() {
    let ends = Footprint::from_taps([3], [true, false, true]).unwrap();
    let (input, op) =
        (line(&[1.0_f32, f32::NAN, 4.0]), |reduce| Pool::new(reduce, 3).footprint(ends.clone()));
    for (reduce, want) in [(Reduce::Max, 4.0), (Reduce::Avg, 2.5), (Reduce::Std, 1.5), (Reduce::Median, 4.0)]
    {
        gives(&op(reduce), &input, &[want]);
    }
}

#[test]
fn large_discs_and_balls_are_right_from_tables_and_from_taps() {
    let mut rng = Rng::with_seed(1);
    let windows: [(&[u32], &[usize]); 4] =
        [(&[15, 15], &[40, 53]), (&[41, 33], &[23, 38]), (&[7, 9, 11], &[9, 12, 21]), (&[3, 131], &[5, 300])];
    let kinds = [
        (Reduce::Min, DType::U8),
        (Reduce::Avg, DType::F32),
        (Reduce::Max, DType::F16),
        (Reduce::Sum, DType::I16),
        (Reduce::Std, DType::U16),
    ];
    let all = windows.into_iter().flat_map(|window| kinds.map(|kind| (window, kind)));
    for (number, ((window, sizes), (reduce, dtype))) in depth::sample(all.enumerate(), 7) {
        let layout = Layout::ALL[number % 2];
        let op = Pool::new(reduce, window).footprint(Footprint::Disc).layout(layout).as_filter().unwrap();
        let problem = Problem::new(op, TensorInfo::new(dtype, shaped(layout, 1 + 2 * (number % 2), sizes)));
        assert!(problem.check_on_cpu(&mut rng).starts_with("chords"));
        for family in [Family::General, Family::Separable] {
            problem.check(&forced(DeviceClass::Hardware, family), &mut rng);
        }
    }
}

#[test]
fn a_weighted_norm_has_every_chord() {
    let taps = Footprint::from_taps([5], [true, false, true, true, true]).unwrap();
    let input = line(&[1_i32, 2, 4, 8, 16]).with_weights(line(&[1_u8, 1, 1, 1, 0])).unwrap();
    gives(&Pool::new(Reduce::Lp(1.0), 5).footprint(taps), &input, &[13.0]);
}

#[test]
fn on_a_gpu_a_disc_costs_in_proportion_to_its_radius_at_most() {
    let cost = |side: u32| {
        let op = Pool::max(side).footprint(Footprint::Disc).as_filter().unwrap();
        let job = Job::forward(&op, &TensorInfo::new(DType::U8, [1, 1, 2000, 2000])).unwrap();
        Program::new(&job, &Target::default()).unwrap().dispatches().iter().map(|it| it.cost()).sum::<f64>()
    };
    assert!(cost(161) < 4.5 * cost(41), "{} against {}", cost(161), cost(41));
}

#[test]
fn what_a_footprint_cannot_do_is_refused_by_name() {
    let input = TensorInfo::new(DType::F32, [1, 1, 9, 9]);
    let round = |op: Pool| Job::forward(&op.footprint(Footprint::Disc), &input);
    refused(round(Pool::max(4)), "descriptor", "must be odd");
    refused(round(Pool::argmax(3)), "descriptor", "indices");
    refused(round(Pool::avg(3).divisor(Divisor::Full)), "descriptor", "divisor");
    refused(round(Pool::avg(wgpu_pooling::Window::Global)), "descriptor", "sliding");
    let forward = round(Pool::avg(3)).unwrap();
    refused(Job::backward(forward.op(), &input, forward.output()), "descriptor", "footprint");
    for (taps, words) in [("[[0,0]]", "keeps no tap"), ("[[1,1],[1]]", "footprint"), ("[[1,2]]", "footprint")]
    {
        let op = Pool::from_json(&format!(r#"{{"reduce":"max","footprint":{taps}}}"#));
        refused(op.and_then(|op| Job::forward(&op, &input)), "descriptor", words);
    }
}

#[test]
fn a_filter_keeps_the_size_and_takes_no_stride() {
    let input = line(&[9_u8, 1, 5, 3]);
    gives(&Pool::median(3).as_filter().unwrap(), &input, &[9.0, 5.0, 3.0, 3.0]);
    gives(&Pool::max(2).as_filter().unwrap(), &input, &[9.0, 9.0, 5.0, 5.0]);
    gives(
        &Pool::min(3).border(Border::Constant(2.into())).as_filter().unwrap(),
        &input,
        &[1.0, 1.0, 1.0, 2.0],
    );
    refused(Pool::max(3).stride(2).as_filter(), "descriptor", "keeps the size");
    refused(
        poolers()[0].run_blocking(&Pool::new(Reduce::Open, 3).padding(0), input),
        "descriptor",
        "keeps the size",
    );
}
