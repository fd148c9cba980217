// Writes four elements in one store. They are either all inside the output or all outside.
// Needs `binding` and `pack_width`. Provides `write_port`.

fn write_port(at: vec4<u32>, cells: vec4<u32>, inside: vec4<bool>) {
    if inside.x {
        binding[port_address(at) >> 2u] = pack_width(cells);
    }
}
