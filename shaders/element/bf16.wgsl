// The upper half of an f32.

const PORT_SIGN = 0x8000u;
const PORT_INFINITY = 0x7f80u;

fn port_decode(bits: u32) -> f32 {
    return bitcast<f32>(bits << 16u);
}

// Rounds to nearest, ties to even.
fn port_encode(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let rounded = (bits + 0x7fffu + ((bits >> 16u) & 1u)) >> 16u;
    return select(rounded, PORT_NAN, (bits & 0x7fffffffu) > 0x7f800000u);
}

// Element number `slot` of a word, as a term of a sum.
fn port_term(word: u32, slot: u32) -> f32 {
    return port_decode(port_bits(word, slot));
}
