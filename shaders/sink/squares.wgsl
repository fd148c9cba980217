// The root of a sum of squares over its divisor, from whichever of the two sums is in range.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return false;
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    // Compared as integers, an infinity or a NaN is large too.
    let is_large = bitcast<u32>(acc.x) >= (127u + 2u * CHANGEOVER - 2u * SCALE_DOWN) << 23u;
    let unscale = bitcast<f32>(select(127u - SCALE_UP, 127u + SCALE_DOWN, is_large) << 23u);
    var root = sqrt(select(acc.y, acc.x, is_large));
    if DIVIDES {
        root *= inverseSqrt(divisor_at(at, 0.0).real);
    }
    return rescale(root * unscale);
}
