// Loads from a binding of plain packets.

fn load_port_packet(index: u32) -> vec4<u32> {
    return widen_width(binding[index]);
}
