// Integer avg and sum: the exact sum of the taps' distances from the zero point.
// Needs WIDE, without which the sum fits in the low word. Provides `Acc`, EMPTY, `lift` and `combine`.

// (low word, high word) in two's complement
alias Acc = vec2<u32>;

const EMPTY = Acc(0u, 0u);

fn lift(bits: u32, at: vec4<u32>) -> Acc {
    let steps = input_rank(bits) - params.input.zero_point;
    return bitcast<Acc>(vec2(steps, steps >> 31u));
}

fn combine(a: Acc, b: Acc) -> Acc {
    let low = a.x + b.x;
    return Acc(low, select(0u, a.y + b.y + u32(low < a.x), WIDE));
}
