// Small pieces of arithmetic that several roles use.

// `i32(whole)` for a whole number below 2^22 in size. The built-in conversion saturates, which
// lavapipe does one lane at a time. Adding this constant leaves the integer in the low bits.
fn to_integer(whole: f32) -> i32 {
    return bitcast<i32>(bitcast<u32>(whole + 0x1.8p23f) - 0x4b400000u);
}

// `a - b`, or 0 if that would be negative.
fn excess(a: u32, b: u32) -> u32 {
    return max(a, b) - b;
}

// The coordinate inside an axis of `size` elements that is nearest to `at`.
fn nearest(at: u32, size: u32) -> u32 {
    return u32(min(max(bitcast<i32>(at), 0), bitcast<i32>(size - 1u)));
}
