// Single precision. Provides `port_decode`, `port_encode` and the constants of `float.wgsl`.

const PORT_SIGN = 0x80000000u;
const PORT_INFINITY = 0x7f800000u;

fn port_decode(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn port_encode(value: f32) -> u32 {
    return bitcast<u32>(value);
}
