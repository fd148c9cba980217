// Stands in for a tensor that this pass doesn't read. Provides `read_port`.

fn read_port(at: vec4<u32>) -> vec4<u32> {
    return vec4(0u);
}
