// Loads from a binding of plain blocks.

fn load_port_block(index: u32) -> vec4<u32> {
    return widen_width(binding[index]);
}
