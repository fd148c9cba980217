// Reads four elements in one load, from an address that is a multiple of 4.
// Needs `binding` and `unpack_width`. Provides `read_port`.

fn read_port(at: vec4<u32>) -> vec4<u32> {
    // Taps in the padding are read from anywhere in the binding, and masked afterwards.
    return unpack_width(binding[min(port_address(at) >> 2u, params.port.last)]);
}
