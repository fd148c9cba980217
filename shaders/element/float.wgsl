// What the float types share. A rank orders values exactly, whatever the device does with NaN,
// infinity and subnormals, and gives both zeros the same place.

const PORT_IS_FLOAT = true;
const PORT_NAN = PORT_SIGN - 1u;

fn port_is_nan(bits: u32) -> bool {
    return (bits & ~PORT_SIGN) > PORT_INFINITY;
}

fn port_rank(bits: u32) -> i32 {
    let magnitude = i32(bits & ~PORT_SIGN);
    return select(magnitude, -magnitude, bits >= PORT_SIGN);
}

fn port_from_rank(rank: i32) -> u32 {
    return u32(abs(rank)) | select(0u, PORT_SIGN, rank < 0);
}

// The bits of a real zero.
fn port_zero() -> u32 {
    return 0u;
}
