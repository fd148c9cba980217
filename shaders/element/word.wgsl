// Integers of 32 bits, which are never quantised. PORT_SIGN is the sign bit, or 0 if they are unsigned.
// Their ranks take up the whole of an i32.

const PORT_IS_FLOAT = false;
// Only ever in branches that integers don't take.
const PORT_NAN = 0u;
const PORT_RANK_BIAS = PORT_SIGN ^ 0x80000000u;

fn port_is_nan(bits: u32) -> bool {
    return false;
}

fn port_rank(bits: u32) -> i32 {
    return bitcast<i32>(bits ^ PORT_RANK_BIAS);
}

fn port_from_rank(rank: i32) -> u32 {
    return bitcast<u32>(rank) ^ PORT_RANK_BIAS;
}

fn port_decode(bits: u32) -> f32 {
    return select(f32(bitcast<i32>(bits)), f32(bits), PORT_SIGN == 0u);
}

// It rounds, and saturates. Only a signed type's values are ever negative.
fn port_encode(value: f32) -> u32 {
    let size = u32(min(round(abs(value)), 0x1.fffffep31f));
    let positive = select(size, ~PORT_SIGN, value >= select(0x1p31f, 0x1p32f, PORT_SIGN == 0u));
    return select(positive, 0u - min(size, PORT_SIGN), value < 0.0);
}

// Element number `slot` of a word, as a term of a sum.
fn port_term(word: u32, slot: u32) -> f32 {
    return port_decode(word);
}

// The bits of a real zero.
fn port_zero() -> u32 {
    return 0u;
}
