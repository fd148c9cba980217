// Stands in for `common/divisor.wgsl` in a pyramid, which gives its sink a window's taps in place of its coordinates.

struct Divisor {
    real: f32,
    low: u32,
}

fn is_empty(taps: vec4<u32>) -> bool {
    return false;
}

fn divisor_at(taps: vec4<u32>, tally: f32) -> Divisor {
    let count = select(1u, taps.x * taps.y, DIVIDES);
    return Divisor(select(f32(count), select(1.0, tally, tally > 0.0), TALLIED), count);
}
