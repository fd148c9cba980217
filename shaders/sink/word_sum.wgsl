// A 64-bit sum over a divisor below 2^32, as an integer of 32 bits: exact, with halves away from zero.
// Pairs of words are (low, high).

fn difference(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn product(a: u32, b: u32) -> vec2<u32> {
    return vec2(a * b, multiply_high(a, b));
}

// Never above the quotient, which must be below 2^32. It is short by at most 1 and 2^-18 of it.
fn underestimate(dividend: vec2<u32>, divisor: Divisor) -> u32 {
    return u32((f32(dividend.y) * 0x1p32f + f32(dividend.x)) * ((1.0 - 0x1p-19f) / divisor.real));
}

// Two estimates leave a remainder of less than twice the divisor. It saturates.
fn floor_quotient(dividend: vec2<u32>, divisor: Divisor) -> u32 {
    let first = underestimate(dividend, divisor);
    let rest = difference(dividend, product(first, divisor.low));
    let second = underestimate(rest, divisor);
    let left = difference(rest, product(second, divisor.low));
    return select(first + second + u32((left.y > 0u) | (left.x >= divisor.low)), 0xffffffffu, dividend.y >= divisor.low);
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    let divisor = divisor_of(acc, at);
    let sum = vec2(acc.x, select(bitcast<u32>(bitcast<i32>(acc.x) >> 31u), acc.y, WIDE));
    let is_negative = sum.y >= 0x80000000u;
    let magnitude = select(sum, difference(vec2(0u), sum), is_negative);
    var size = select(magnitude.x, 0xffffffffu, magnitude.y > 0u);
    if DIVIDES {
        size = floor_quotient(difference(magnitude, difference(vec2(0u), vec2(divisor.low / 2u, 0u))), divisor);
    }
    // The size of a signed type's lowest value is its sign bit.
    size = min(size, select(~OUTPUT_SIGN, OUTPUT_SIGN, is_negative));
    return quotient_outcome(select(size, 0u - size, is_negative), acc, at);
}
