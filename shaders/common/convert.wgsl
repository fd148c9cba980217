// Provides `to_integer`.

// `i32(whole)` for a whole number below 2^22 in size. The built-in conversion saturates, which
// lavapipe does one lane at a time. Adding this constant leaves the integer in the low bits.
fn to_integer(whole: f32) -> i32 {
    return bitcast<i32>(whole + 0x1.8p23f) - 0x4b400000;
}
