// An integer sum over its divisor, as a real value if it changes type or scale. Otherwise the integers are
// narrow, and it is exact, with halves away from zero.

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

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    if CONVERTS {
        return rescale(approximate(acc) / divisor_of(acc, at).real);
    } else {
        return quotient_outcome(output_from_rank(exact_quotient(acc, divisor_of(acc, at))), acc, at);
    }
}
