// Stands in for `frame.wgsl` where the input has no border.

fn read_padded(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    return read_input(at);
}
