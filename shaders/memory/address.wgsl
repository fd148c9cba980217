// Where an element is in its binding, counted in elements.
// Needs PORT_BITS. Provides `port_address` and PORT_WORD_SHIFT.

// From an address to the index of its word.
const PORT_WORD_SHIFT = 2u - PORT_BITS / 16u;

fn port_address(at: vec4<u32>) -> u32 {
    return params.port.offset + batch * params.port.batch_stride + dot(at, params.port.stride);
}
