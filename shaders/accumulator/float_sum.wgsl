// avg, sum, l2 and rms: a sum of values or squares in f32, and a tally of the taps that aren't NaN.
// Needs SQUARES and IGNORE_NAN. Provides `Acc`, EMPTY, `lift` and `combine`.

// (sum, tally)
alias Acc = vec2<f32>;

const EMPTY = Acc(0.0, 0.0);

fn lift(bits: u32, at: vec4<u32>) -> Acc {
    let ignored = IGNORE_NAN & input_is_nan(bits);
    let value = input_decode(select(bits, 0u, ignored));
    return Acc(select(value, value * value, SQUARES), f32(!ignored));
}

fn combine(a: Acc, b: Acc) -> Acc {
    return a + b;
}
