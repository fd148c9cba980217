//! Random workloads.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A workload like the listed ones, but with the sizes and windows that they leave out. Its
/// spatial sizes are below `longest`, which has a limit for lines, for pictures and for volumes.
pub fn workload(rng: &mut Rng, longest: [u32; 3]) -> Value {
    let rank = pick(rng, &[1, 2, 2, 2, 2, 2, 3]);
    let channels = pick(rng, &[1, 3, 17, 32, 64]);
    let longest = longest[rank - 1];
    let sizes: Vec<u32> = (0..rank).map(|_| rng.u32(longest / 8 + 12..longest)).collect();
    let shape = [&[1, channels], &sizes[..]].concat();
    let reduce = pick(rng, &["max", "max", "avg", "avg", "argmax"]);
    match rng.u8(0..10) {
        0 => json!({"op": format!("global_{reduce}"), "shape": shape}),
        1 => {
            json!({"op": format!("adaptive_{reduce}"), "shape": shape, "output": vec![rng.u32(2..15); rank]})
        }
        _ => {
            let reduce = if rng.u8(0..5) == 0 { "median" } else { reduce };
            let taps = pick(rng, &[2, 3, 3, 4, 5, 7, 9, 15][..if rank == 3 { 6 } else { 8 }]);
            let step = pick(rng, &[1, 1, 2, taps]);
            let stride: Vec<_> =
                (0..rank).map(|_| if rng.u8(0..6) == 0 { rng.u32(1..=3) } else { step }).collect();
            let dilation = if step == 1 && rng.u8(0..4) == 0 { 2 } else { 1 };
            let pad = if step < taps { taps / 2 * dilation } else { 0 };
            json!({
                "op": reduce, "shape": shape, "window": vec![taps; rank], "stride": stride,
                "pad": vec![pad; rank], "dilation": vec![dilation; rank],
            })
        }
    }
}
