// A float sum over its divisor, and the root of that if it is of squares.

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    let mean = select(acc.x, acc.x / divisor_at(at, acc.y).real, DIVIDES);
    var bits = rescale(select(mean, sqrt(mean), SQUARES));
    if IGNORE_NAN {
        bits = select(bits, OUTPUT_NAN, (acc.y == 0.0) & !is_empty(at));
    }
    return vec2(bits, 0u);
}
