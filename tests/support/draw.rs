//! Random problems, drawn from every option and type.

use fastrand::Rng;
use serde_json::{Value, json};
use wgpu_pooling::{
    DType, DeviceClass, Family, Indices, Job, Layout, Peaks, Pool, Quantization, Rounding, Target,
    TensorInfo, TexelFormat, TextureInfo,
};

use super::harness::{Direction, Problem};
use super::{data, textures};

/// Output sizes below, at and above the edge of every tile and run.
const EDGES: [usize; 16] = [1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 15, 16, 17, 31, 32, 33];

fn pick<T: Clone>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())].clone()
}

/// A device of this class, which a small problem fills, nearly fills, or leaves idle.
pub fn target(rng: &mut Rng, class: DeviceClass) -> Target {
    Target::new(class).with_width(pick(rng, &[0, 0, 64, Target::new(class).width()]))
}

/// A valid problem that a GPU can run, whose window suits `family`.
pub fn problem(rng: &mut Rng, family: Family, direction: Direction) -> Problem {
    loop {
        let problem = problem_of(rng, &data::gpu_types(), family, direction);
        if Job::forward(&problem.op, &problem.input).unwrap().check_gpu_supports().is_ok() {
            return problem;
        }
    }
}

/// A valid problem on one of these types, whose window suits `family`.
pub fn problem_of(rng: &mut Rng, types: &[DType], family: Family, direction: Direction) -> Problem {
    loop {
        let dtype = pick(rng, types);
        let rank = rng.usize(1..=3);
        let (mut op, sizes) = window(rng, family, rank);
        let mut input = TensorInfo::new(dtype, shape(rng, &mut op, &sizes));
        options(rng, &mut op, dtype, direction);
        if takes_quantization(dtype) && rng.bool() {
            input = input.with_quantization(quantization(rng, dtype));
        }
        let input = weighted(rng, input, direction);
        let op = Pool::from_json(&op.to_string()).unwrap();
        let problem = Problem {
            direction,
            views: rng.u8(0..3) == 0,
            arena: rng.u8(0..4) == 0,
            ..Problem::new(op, input)
        };
        if problem.input.element_count() < 60_000 && problem.is_valid() {
            return problem;
        }
    }
}

/// A valid problem along named axes, in any order, of an array with up to `most` axes.
pub fn axes_problem(rng: &mut Rng, types: &[DType], most: usize, direction: Direction) -> Problem {
    loop {
        let (dtype, count, family) = (pick(rng, types), rng.usize(1..=3), pick(rng, &Family::ALL[..4]));
        let (mut op, sizes) = window(rng, family, count);
        let mut shape: Vec<_> = (0..rng.usize(count..=most)).map(|_| pick(rng, &[1, 2, 2, 3, 5])).collect();
        let mut axes: Vec<_> = (0..shape.len()).collect();
        rng.shuffle(&mut axes);
        axes.truncate(count);
        if rng.bool() {
            axes.sort_unstable();
        }
        axes.iter().zip(sizes).for_each(|(&axis, size)| shape[axis] = size);
        let from_the_end = if rng.bool() { shape.len() as isize } else { 0 };
        op["axes"] = axes.iter().map(|&axis| axis as isize - from_the_end).collect();
        options(rng, &mut op, dtype, direction);
        let (op, input) = (
            Pool::from_json(&op.to_string()).unwrap(),
            weighted(rng, TensorInfo::new(dtype, shape), direction),
        );
        let problem = Problem { direction, views: rng.u8(0..3) == 0, ..Problem::new(op, input) };
        if problem.input.element_count() < 20_000 && problem.is_valid() {
            return problem;
        }
    }
}

/// A valid 2D operation whose window suits `family`, and a texture for it.
pub fn texture_problem(rng: &mut Rng, family: Family, format: TexelFormat) -> (Pool, TextureInfo) {
    texture_problem_in(rng, family, format, 2)
}

pub fn texture_problem_in(
    rng: &mut Rng,
    family: Family,
    format: TexelFormat,
    rank: usize,
) -> (Pool, TextureInfo) {
    loop {
        let (mut op, sizes) = window(rng, family, rank);
        let input = TextureInfo::new(format, sizes[rank - 1] as u32, sizes[rank - 2] as u32);
        let input = if rank == 3 { input.with_depth(sizes[0] as u32) } else { input };
        op["layout"] = json!(pick(rng, Layout::ALL).name());
        options(rng, &mut op, textures::dtype(format), Direction::Forward);
        let op = Pool::from_json(&op.to_string()).unwrap();
        if sizes.iter().product::<usize>() < 20_000
            && Job::from_texture(&op, input).is_ok_and(|job| job.check_gpu_supports().is_ok())
        {
            return (op, input);
        }
    }
}

/// A search, and a tensor that may be a view.
pub fn peaks_problem(rng: &mut Rng, dtype: DType) -> (Peaks, TensorInfo) {
    let (rank, layout) = (rng.usize(1..=3), pick(rng, Layout::ALL));
    let sizes: Vec<_> = (0..rank).map(|_| rng.usize(1..=[9000, 110, 20][rank - 1])).collect();
    let window: Vec<_> = (0..rank).map(|_| pick(rng, &[1, 3, 3, 3, 5, 11])).collect();
    let mut peaks = Peaks::new(window, pick(rng, &[1, 2, 10, 100, 700])).layout(layout);
    type Setter<'a> = &'a dyn Fn(Peaks, &mut Rng) -> Peaks;
    let options: [Setter<'_>; 5] = [
        &|peaks, _| peaks.subpixel(),
        &|peaks, _| peaks.minima(),
        &|peaks, _| peaks.per_channel(),
        &|peaks, rng| peaks.threshold(pick(rng, &[-1.0, 0.0, 0.5, 3.9])),
        &|peaks, rng| peaks.margin((0..rank).map(|_| rng.u32(0..4)).collect::<Vec<_>>()),
    ];
    for option in options {
        if rng.u8(0..3) == 0 {
            peaks = option(peaks, rng);
        }
    }
    let mut shape = shaped(layout, pick(rng, &[1, 1, 2, 3, 5]), &sizes);
    shape[0] = rng.usize(1..3);
    let (axis, extra) = (rng.usize(..shape.len()), rng.usize(0..2));
    shape[axis] += extra;
    (peaks, TensorInfo::new(dtype, shape.clone()).slice(axis, extra..shape[axis]).unwrap())
}

/// Gives some forward problems weights.
fn weighted(rng: &mut Rng, input: TensorInfo, direction: Direction) -> TensorInfo {
    if direction != Direction::Forward || rng.u8(0..4) > 0 {
        return input;
    }
    let weights = weights(rng, input.shape());
    input.with_weights(&weights).unwrap()
}

/// Weights for a tensor of this shape, which some of its axes share.
pub fn weights(rng: &mut Rng, shape: &[usize]) -> TensorInfo {
    let own: Vec<_> = shape.iter().map(|&size| if rng.u8(0..3) == 0 { 1 } else { size }).collect();
    TensorInfo::new(pick(rng, &[DType::U8, DType::F32]), own)
}

/// A descriptor with its window, and spatial sizes to go with it.
fn window(rng: &mut Rng, family: Family, rank: usize) -> (Value, Vec<usize>) {
    let longest = [70, 36, 9][rank - 1];
    // A mean of area windows has only the looping kernels.
    let kinds = match family {
        Family::Tiled => 1,
        Family::Separable => 7,
        _ => 8,
    };
    let mut any_sizes = |most| (0..rank).map(|_| rng.usize(1..=most)).collect::<Vec<_>>();
    let (sizes, outputs) = (any_sizes([3000, 60, 14][rank - 1]), any_sizes(12));
    match rng.u8(0..kinds) {
        5 => return (json!({ "window": "global" }), sizes),
        6 => return (json!({ "window": { "adaptive": outputs } }), sizes),
        7 => return (json!({ "window": { "area": outputs } }), sizes),
        _ => {}
    }

    let (mut taps, mut strides, mut dilations, mut pads, mut sizes) =
        (vec![], vec![], vec![], vec![], vec![]);
    for _ in 0..rank {
        let k = rng.usize(1..=if family == Family::Tiled { [5, 5, 3][rank - 1] } else { longest });
        let s = match family {
            Family::Tiled => rng.usize(1..=3),
            Family::Reduce => pick(rng, &[k, k, k + 1, k.div_ceil(2)]),
            _ => pick(rng, &[1, 1, 1, 2, 3, 4, k]),
        };
        let d = pick(rng, &[1, 1, 1, 1, 2, 3]);
        let extent = (k - 1) * d + 1;
        let pad = if rng.bool() { [0, 0] } else { [rng.usize(..=extent + 1), rng.usize(..=extent)] };
        let outputs = pick(rng, &EDGES[..[16, 16, 7][rank - 1]]);
        sizes.push(((outputs - 1) * s + extent + rng.usize(..s)).saturating_sub(pad[0] + pad[1]).max(1));
        taps.push(k);
        strides.push(s);
        dilations.push(d);
        pads.push(pad);
    }
    let padding =
        if rng.u8(0..4) == 0 { json!(pick(rng, &["same", "sameLower", "valid"])) } else { json!(pads) };
    let rounding = pick(rng, Rounding::ALL).name();
    (
        json!({ "window": taps, "stride": strides, "dilation": dilations, "padding": padding, "rounding": rounding }),
        sizes,
    )
}

fn shape(rng: &mut Rng, op: &mut Value, sizes: &[usize]) -> Vec<usize> {
    let (batch, channels) = (rng.usize(1..=2), pick(rng, &[1, 2, 3, 4, 5, 8, 17]));
    if rng.bool() {
        return [&[batch, channels], sizes].concat();
    }
    op["layout"] = json!("channelsLast");
    [&[batch], sizes, &[channels]].concat()
}

fn options(rng: &mut Rng, op: &mut Value, dtype: DType, direction: Direction) {
    let lp = json!({ "lp": pick(rng, &[1.0, 1.5, 3.0, 11.0]) });
    let quantile = json!({ "quantile": pick(rng, &[0.0, 0.1, 0.5, 0.5, 0.77, 1.0]) });
    let reductions = ["max", "min", "avg", "avg", "sum", "l2", "rms", "median", "mode"].map(Value::from);
    let spread = json!(pick(rng, &["var", "std"]));
    op["reduce"] = pick(rng, &[&reductions[..], &[lp, quantile, spread]].concat());
    let has_footprint = direction == Direction::Forward && op["window"].is_array() && rng.u8(0..6) == 0;
    if has_footprint {
        op["footprint"] = footprint(rng, &serde_json::from_value::<Vec<u32>>(op["window"].clone()).unwrap());
    }
    if direction == Direction::Forward && rng.u8(0..8) == 0 {
        op["minCount"] = json!(pick(rng, &[1, 2, 3, 8, 40]));
    }
    match op["reduce"].as_str() {
        Some("var" | "std") if rng.bool() => op["ddof"] = json!(rng.u8(0..2)),
        _ if has_footprint => {}
        Some("max" | "min") if rng.u8(0..4) > 0 => op["indices"] = json!(pick(rng, Indices::ALL).name()),
        Some("avg" | "rms") => {
            op["divisor"] =
                pick(rng, &[Value::Null, json!("valid"), json!("padded"), json!("full"), json!(6)])
        }
        _ => {}
    }
    if rng.u8(0..3) == 0 {
        op["nan"] = json!("ignore");
    }
    if direction == Direction::Forward && rng.u8(0..5) == 0 {
        op["clamp"] = pick(rng, &[json!([0, null]), json!([null, 1.3]), json!([-0.7, 6]), json!([2, 90])]);
    }
    if direction == Direction::Forward && rng.u8(0..4) == 0 {
        op["nodata"] = nodata(rng, dtype);
    }
    if direction == Direction::Forward
        && op.get("stride").is_some()
        && op.get("indices").is_none()
        && rng.u8(0..3) == 0
    {
        let constant = json!({ "constant": pick(rng, &[0.0, 1.0, -2.5, 7.0]) });
        op["border"] = pick(rng, &[json!("edge"), json!("reflect"), json!("symmetric"), constant]);
    }
    match rng.u8(0..6) {
        0 => op["outputType"] = json!("f32"),
        2 if direction == Direction::Forward => {
            op["outputType"] = json!(pick(rng, &[DType::ALL, &[dtype; 6]].concat()).name())
        }
        1 if takes_quantization(dtype) => op["outputQuantization"] = json!(quantization(rng, dtype)),
        _ => {}
    }
}

/// A named shape if the window can have one, or else taps that are scattered, in long runs, or all kept.
pub fn footprint(rng: &mut Rng, window: &[u32]) -> Value {
    fn taps(rng: &mut Rng, window: &[u32], share: f64) -> Value {
        match window.split_first() {
            Some((&count, rest)) => (0..count).map(|_| taps(rng, rest, share)).collect(),
            None => json!(u8::from(rng.f64() < share)),
        }
    }
    if window.iter().all(|taps| taps % 2 == 1) && rng.u8(0..4) > 0 {
        return json!(pick(rng, &["disc", "diamond", "cross"]));
    }
    let share = pick(rng, &[0.1, 0.5, 0.9, 0.97, 1.0]);
    taps(rng, window, share)
}

/// The ends of a type's range, and values that tied data has too.
fn nodata(rng: &mut Rng, dtype: DType) -> Value {
    let ones = u64::MAX >> (64 - 8 * dtype.size());
    match dtype.name().as_bytes()[0] {
        b'u' => json!(pick(rng, &[0, 1, 100, ones])),
        b'i' => json!(pick(rng, &[0, -1, 100, (ones / 2) as i64, !(ones / 2) as i64])),
        _ => pick(rng, &[json!(0), json!(-2), json!(-1024), json!("NaN"), json!("-Infinity")]),
    }
}

fn takes_quantization(dtype: DType) -> bool {
    !dtype.is_float() && dtype.size() < 4
}

fn quantization(rng: &mut Rng, dtype: DType) -> Quantization {
    let zero_point =
        if matches!(dtype, DType::I8 | DType::I16) { rng.i32(-128..128) } else { rng.i32(0..256) };
    Quantization::new(pick(rng, &[0.02, 0.25, 1.0, 1.7]), zero_point)
}

/// `POOLING_SEED` draws other problems, and `POOLING_SCALE` that many times more of them.
pub fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |text| text.parse().expect("a whole number"))
}

/// Two items of this many channels and these spatial sizes.
pub fn shaped(layout: Layout, channels: usize, sizes: &[usize]) -> Vec<usize> {
    if layout == Layout::ChannelsLast {
        [&[2], sizes, &[channels]].concat()
    } else {
        [&[2, channels], sizes].concat()
    }
}
