// What the float types share. A rank orders values exactly, whatever the device does with NaN,
// infinity and subnormals, and gives both zeros the same place.
// Needs PORT_SIGN and PORT_INFINITY. Provides the `port_` functions that `integer.wgsl` does.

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
