// Single precision.

const PORT_SIGN = 0x80000000u;
const PORT_INFINITY = 0x7f800000u;

fn port_decode(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn port_encode(value: f32) -> u32 {
    return bitcast<u32>(value);
}

// Element number `slot` of a word, as a term of a sum.
fn port_term(word: u32, slot: u32) -> f32 {
    return port_decode(word);
}
