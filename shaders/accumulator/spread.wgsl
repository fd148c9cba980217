// var and std. Two sets of taps are joined by the gap between their means (Chan, Golub and LeVeque). A mean is counted
// from a pivot, which is one of the taps, so a small spread on a large mean survives. A deviation is kept, and not
// its square, which could leave the range of f32.

// (pivot, mean, deviation, count). The pivot of integers is a rank. The floats are in units of SPREAD_UNIT, so that no
// gap between them overflows.
alias Acc = vec4<u32>;

const SPREAD_UNIT = 4.0;
const EMPTY = Acc(0u);
const STOWED_SHIFT = 0u;
const HAS_BLANK = false;

fn blank() -> u32 {
    return 0u;
}

// A tap that isn't finite has a deviation of NaN.
fn lift(word: u32, slot: u32, position: u32) -> Acc {
    let bits = input_bits(word, slot);
    var acc = Acc(bitcast<u32>(input_rank(bits)), 0u, 0u, 1u);
    if INPUT_IS_FLOAT {
        let value = input_decode(bits);
        let is_finite = (bitcast<u32>(value) & 0x7fffffffu) < 0x7f800000u;
        acc = select(Acc(0u, 0u, 0x7fffffffu, 1u), Acc(bitcast<u32>(value / SPREAD_UNIT), 0u, 0u, 1u), is_finite);
    }
    return select(acc, EMPTY, is_missing(bits));
}

fn between_pivots(a: u32, b: u32) -> f32 {
    if INPUT_IS_FLOAT {
        return bitcast<f32>(b) - bitcast<f32>(a);
    } else {
        return select(-f32(a - b), f32(b - a), bitcast<i32>(b) >= bitcast<i32>(a)) / SPREAD_UNIT;
    }
}

fn combine(a: Acc, b: Acc) -> Acc {
    let count = a.w + b.w;
    let shares = vec2<f32>(vec2(a.w, b.w)) / f32(max(count, 1u));
    let gap = between_pivots(a.x, b.x) + (bitcast<f32>(b.y) - bitcast<f32>(a.y));

    // Compared as integers, a NaN is the largest and so reaches the result.
    let largest = max(max(a.z, b.z), bitcast<u32>(gap) & 0x7fffffffu);
    let exponent = clamp(largest & 0x7f800000u, 1u << 23u, 253u << 23u);
    let sizes = vec3(bitcast<vec2<f32>>(vec2(a.z, b.z)), gap) * bitcast<f32>((254u << 23u) - exponent);
    let deviation = sqrt(dot(sizes * sizes, vec3(shares, shares.x * shares.y))) * bitcast<f32>(exponent);

    let mean = bitcast<u32>(bitcast<f32>(a.y) + gap * shares.y);
    let both = Acc(a.x, mean, select(bitcast<u32>(deviation), largest, largest >= 0x7f800000u), count);
    return select(select(both, a, b.w == 0u), b, a.w == 0u);
}

// The other two words go through scratch by `sink/rest.wgsl`.
fn stow(acc: Acc) -> vec2<u32> {
    return acc.xy;
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return acc;
}
