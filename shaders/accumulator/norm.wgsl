// lp: the largest magnitude, and the sum of the powers of the taps measured against it, so that
// no power overflows however high p is.
// Needs IGNORE_NAN. Provides `Acc`, EMPTY, `lift` and `combine`.

// (peak, sum). The sum is at least 1 once a tap has been counted.
alias Acc = vec2<f32>;

const EMPTY = Acc(0.0, 0.0);

fn lift(bits: u32, at: vec4<u32>) -> Acc {
    let magnitude = bitcast<f32>(bitcast<u32>(input_decode(bits)) & 0x7fffffffu);
    return select(Acc(magnitude, 1.0), EMPTY, IGNORE_NAN & input_is_nan(bits));
}

fn combine(a: Acc, b: Acc) -> Acc {
    // Compared as integers, a NaN is the highest peak and so reaches the result.
    let peaks = bitcast<vec2<u32>>(vec2(a.x, b.x));
    let high = select(a, b, peaks.y > peaks.x);
    let low = select(b, a, peaks.y > peaks.x);
    let ratio = low.x / high.x;
    let weight = select(select(0.0, pow(ratio, params.power), ratio > 0.0), 1.0, peaks.x == peaks.y);
    return Acc(high.x, high.y + low.y * weight);
}
