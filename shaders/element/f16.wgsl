// Half precision, converted by hand: the built-in functions may flush subnormals, round either
// way, and spoil a word whose other half is out of range.
// Provides `port_decode`, `port_encode` and the constants of `float.wgsl`.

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
    let normal = min((magnitude - PORT_REBIAS + 0xfffu + ((magnitude >> 13u) & 1u)) >> 13u, PORT_INFINITY);
    let subnormal = u32(to_integer(round(abs(value) * 0x1p24f)));
    let rounded = select(normal, subnormal, magnitude < PORT_REBIAS + (1u << 23u));
    return select(rounded, PORT_NAN, magnitude > 0x7f800000u) | ((bits >> 16u) & PORT_SIGN);
}
