// Half precision. The built-in conversions may flush subnormals, round either way, and spoil a word
// whose other half is out of range, so they are trusted only to widen normal numbers.

const PORT_SIGN = 0x8000u;
const PORT_INFINITY = 0x7c00u;
// The difference between the two exponent biases, in an f32's exponent field.
const PORT_REBIAS = 112u << 23u;

fn port_decode(bits: u32) -> f32 {
    let magnitude = bits & ~PORT_SIGN;
    let normal = (magnitude << 13u) + select(PORT_REBIAS, 2u * PORT_REBIAS, magnitude >= PORT_INFINITY);
    let subnormal = bitcast<u32>(f32(i32(magnitude)) * 0x1p-24f);
    return bitcast<f32>(select(normal, subnormal, magnitude < 0x400u) | ((bits & PORT_SIGN) << 16u));
}

// Rounds to nearest, ties to even.
fn port_encode(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let magnitude = bits & 0x7fffffffu;
    // Halfway from a value below 2^-14 to 2^-14 is a number whose fraction is that of the subnormal half.
    let lifted = max(magnitude, bitcast<u32>(fma(abs(value), 0.5, 0x1p-15f)));
    let rounded = min((lifted - PORT_REBIAS + 0xfffu + extractBits(lifted, 13u, 1u)) >> 13u, PORT_INFINITY);
    return select(rounded, PORT_NAN, magnitude > 0x7f800000u) | ((bits >> 16u) & PORT_SIGN);
}

// Element number `slot` of a word, as a term of a sum. Infinities and NaNs follow the device.
// A subnormal is the difference of two normal numbers: itself with the lowest exponent bit set, and
// the smallest normal number of its sign. For any other half, that second number is a zero.
fn port_term(word: u32, slot: u32) -> f32 {
    const SIGNS = 0x80008000u;
    const EXPONENTS = 0x7c007c00u;
    let raised = ((SIGNS - (word & EXPONENTS)) & SIGNS) >> 5u;
    let pair = unpack2x16float(word | raised) - unpack2x16float((word & SIGNS) | raised);
    return select(pair.x, pair.y, slot == 1u);
}
