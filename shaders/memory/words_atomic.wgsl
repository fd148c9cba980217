// Loads from a binding whose words other threads are writing parts of.

fn load_port_packet(index: u32) -> vec4<u32> {
    return vec4(atomicLoad(&binding[index]));
}
