// Stands in for a tensor that this pass doesn't read.

fn read_port(at: vec4<u32>) -> array<u32, PORT_WORDS> {
    return array<u32, PORT_WORDS>();
}
