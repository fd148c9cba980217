// A float sum over its divisor, and the root of that if it is of squares. Going back through
// an rms that ignores NaNs takes the sum times its tally instead, so that sink MULTIPLIES.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.y == 0.0;
}

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    var mean = select(acc.x, acc.x / divisor_at(at, acc.y).real, DIVIDES);
    if MULTIPLIES {
        mean = acc.x * acc.y;
    }
    var bits = rescale(select(mean, sqrt(mean), SQUARES));
    if IGNORE_NAN {
        bits = select(bits, OUTPUT_NAN, (acc.y == 0.0) & !is_empty(at));
    }
    return vec2(bits, 0u);
}
