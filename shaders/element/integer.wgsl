// Integers of 8 or 16 bits. A rank is the integer itself; a decoded value counts from the zero point.
// PORT_SIGN is the sign bit, or 0 if they are unsigned.

const PORT_IS_FLOAT = false;
// Only ever in branches that integers don't take.
const PORT_NAN = 0u;

fn port_is_nan(bits: u32) -> bool {
    return false;
}

fn port_rank(bits: u32) -> i32 {
    return (i32(bits) ^ -PORT_LOWEST) + PORT_LOWEST;
}

fn port_from_rank(rank: i32) -> u32 {
    return u32(clamp(rank, PORT_LOWEST, PORT_HIGHEST) & (PORT_HIGHEST - PORT_LOWEST));
}

fn port_decode(bits: u32) -> f32 {
    return f32(port_rank(bits) - params.port.zero_point);
}

// Rounds halves away from zero, and saturates.
fn port_encode(value: f32) -> u32 {
    let shifted = clamp(value + f32(params.port.zero_point), f32(PORT_LOWEST), f32(PORT_HIGHEST));
    return port_from_rank(to_integer(trunc(shifted + select(0.5, -0.5, shifted < 0.0))));
}

// Element number `slot` of a word, as a term of a sum.
fn port_term(word: u32, slot: u32) -> f32 {
    return port_decode(port_bits(word, slot));
}

// The bits of a real zero.
fn port_zero() -> u32 {
    return port_from_rank(params.port.zero_point);
}
