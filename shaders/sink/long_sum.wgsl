// An integer sum over its divisor: exact, with halves away from zero, unless it changes scale.

fn approximate(acc: Acc) -> f32 {
    // Taking the low word as signed keeps a small negative sum from cancelling in f32.
    let low = f32(i32(acc.x));
    return select(low, f32(i32(acc.y + (acc.x >> 31u))) * 0x1p32f + low, WIDE);
}

// An estimate finds the nearest half, and integers tell which side of it the quotient is on.
// Where the difference is too large for its low word, its sign is plain in f32.
fn exact_quotient(acc: Acc, divisor: Divisor) -> i32 {
    let sum = approximate(acc);
    let below = to_integer(floor(clamp(sum / divisor.real, -0x1p17f, 0x1p17f)));
    let rough = 2.0 * sum - f32(2 * below + 1) * divisor.real;
    let exact = i32(2u * acc.x - u32(2 * below + 1) * divisor.low);
    let lower = below + params.output.zero_point;
    return lower + i32(select((exact > 0) | ((exact == 0) & (lower >= 0)), rough > 0.0, abs(rough) > 0x1p30f));
}

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    if CONVERTS {
        return vec2(rescale(approximate(acc) / divisor_at(at, 0.0).real), 0u);
    } else {
        return vec2(output_from_rank(exact_quotient(acc, divisor_at(at, 0.0))), 0u);
    }
}
