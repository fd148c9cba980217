// Stands in for `frame.wgsl` where the input has no border.

fn source_of(at: vec4<u32>) -> vec4<u32> {
    return at;
}

fn is_constant(at: vec4<u32>) -> bool {
    return false;
}

fn read_padded(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    return read_input(at);
}
