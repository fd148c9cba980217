//! The rule that chooses an array's axes, and an array's pyramid.

use wgpu_pooling::{
    Convention, DType, ErrorKind, Job, Layout, Pool, Pyramid, Reduce, Result, Rounding, TensorInfo,
    TensorView, Window,
};

use crate::support::{poolers, reference};

fn axes(op: Pool, shape: &[usize], convention: Convention) -> Result<Vec<usize>> {
    Ok(Job::forward(&op, &TensorInfo::new(DType::U8, shape).with_convention(convention))?.axes().to_vec())
}

#[test]
fn the_caller_chooses_first_then_the_names_and_then_the_rank() {
    let (two, named) = (|| Pool::max(2), |names: &str| Convention::named(names.split(' ')));
    let choices: [(Pool, &[usize], Convention, &[usize]); 14] = [
        (two().axes([0]), &[8, 8, 3], named("y x c"), &[0]),
        (two().layout(Layout::ChannelsFirst), &[8, 8, 3], Convention::Array, &[2]),
        (two().layout(Layout::ChannelsLast), &[8, 8, 3], named("y x c"), &[1]),
        (two(), &[8, 8, 3], named("y x c"), &[0, 1]),
        (two(), &[9, 8, 8], named("time Lat LON"), &[1, 2]),
        (two(), &[3, 8, 8], named("z y x"), &[0, 1, 2]),
        (Pool::max([2, 2]), &[3, 8, 8], named("z y x"), &[1, 2]),
        (two(), &[8, 8], named("dim_0 dim_1"), &[0, 1]),
        (two(), &[8], Convention::Array, &[0]),
        (two(), &[8, 3], Convention::Array, &[0, 1]),
        (two(), &[5, 8, 8], Convention::unnamed(3), &[0, 1, 2]),
        (two(), &[5, 8, 8], Convention::Tensor, &[2]),
        (two(), &[1, 3, 8, 8], Convention::unnamed(4), &[2, 3]),
        (two(), &[3, 5, 8, 8], Convention::Ome, &[1, 2, 3]),
    ];
    for (op, shape, convention, want) in choices {
        assert_eq!(
            axes(op.clone(), shape, convention.clone()).unwrap(),
            want,
            "{} {convention:?}",
            op.to_json()
        );
    }
    assert_eq!(axes(two(), &[8; 4], Convention::Array).unwrap_err().field(), Some("axes"));
}

#[test]
fn a_guess_never_pools_what_may_be_colours() {
    for (shape, short) in [([8, 8, 3], 2), ([4, 8, 8], 0), ([9, 2, 9], 1)] {
        for convention in [Convention::Array, Convention::Ome, Convention::named(["a", "b", "c"])] {
            let facts = axes(Pool::avg(2), &shape, convention).unwrap_err().facts();
            assert_eq!((facts.kind, facts.axis), (ErrorKind::AmbiguousAxes, Some(short)));
        }
        assert_eq!(axes(Pool::avg([2, 2, 2]), &shape, Convention::Array).unwrap(), [0, 1, 2]);
    }
    let message = axes(Pool::avg(2), &[8, 8, 3], Convention::Array).unwrap_err().to_string();
    assert!(message.contains("axes [0, 1] ") && message.contains("axes [0, 1, 2]"), "{message}");
    for shape in [[4, 4, 4], [5, 8, 8], [8, 8, 1]] {
        assert_eq!(axes(Pool::avg(1), &shape, Convention::Array).unwrap(), [0, 1, 2]);
    }
}

#[test]
fn each_level_is_its_own_pooling_of_the_array() {
    let labels: Vec<u16> = (0..7 * 21 * 30).map(|number: u32| (number * number % 11 % 4) as u16).collect();
    let input = TensorView::new(&labels, [7, 21, 30]).unwrap();
    for reduce in [Reduce::Avg, Reduce::Max, Reduce::Median, Reduce::Mode] {
        let want = [[2, 3, 2], [4, 9, 4]].map(|window| {
            let op = Pool::new(reduce, window).axes([0, 1, 2]).rounding(Rounding::Ceil);
            reference().run_blocking(&op, &input).unwrap().values.into_vec::<u16>().unwrap()
        });
        // The GPU compiles a kernel for each level.
        for pooler in &poolers()[usize::from(reduce != Reduce::Avg)..] {
            let levels =
                pooler.pyramid_blocking(&Pyramid::new(Pool::new(reduce, [2, 3, 2]), 2), &input).unwrap();
            assert!(levels.iter().map(|level| level.as_slice::<u16>().unwrap()).eq(&want), "{reduce}");
        }
    }
}

#[test]
fn levels_keep_their_edge_and_stop_shrinking_at_one_element() {
    let pyramid =
        Pyramid::from_json(r#"{"reduce": "avg", "levels": 31, "factor": 3, "axes": [0, 1]}"#).unwrap();
    let jobs = pyramid.jobs(&TensorInfo::new(DType::U8, [10, 4, 3])).unwrap();
    let shapes = [0, 1, 2, 30].map(|level| jobs[level].output().shape());
    assert_eq!(shapes, [[4, 2, 3], [2, 1, 3], [1, 1, 3], [1, 1, 3]]);
}

#[test]
fn what_a_pyramid_cannot_take_is_refused_by_its_key() {
    let input = TensorInfo::new(DType::U8, [8, 8, 3]);
    let key = |first: Pool, levels| {
        Pyramid::new(first, levels).jobs(&input).unwrap_err().field().unwrap().to_owned()
    };
    let flat = |op: Pool| op.axes([0, 1]);
    let keys = [
        key(Pool::avg(2), 1),
        key(flat(Pool::avg(2)), 0),
        key(flat(Pool::avg(2)), 32),
        key(flat(Pool::avg(1)), 1),
        key(flat(Pool::avg([2, 0])), 1),
        key(flat(Pool::avg(Window::Global)), 1),
        key(flat(Pool::avg(2).stride(1)), 1),
        key(flat(Pool::argmax(2)), 1),
    ];
    assert_eq!(keys, ["axes", "levels", "levels", "factor", "factor", "factor", "stride", "indices"]);
}
