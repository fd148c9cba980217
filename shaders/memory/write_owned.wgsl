// Writes elements one by one into words that no other thread writes.
// Needs `binding`, PORT_BITS and PORT_LANES. Provides `write_port`.

fn write_port(at: vec4<u32>, cells: vec4<u32>, inside: vec4<bool>) {
    let first = port_address(at);
    for (var lane = 0u; lane < PORT_LANES; lane++) { // unrolled
        if inside[lane] {
            let index = (first + lane) >> PORT_WORD_SHIFT;
            if PORT_BITS == 32u {
                binding[index] = cells[lane];
            } else {
                let shift = ((first + lane) * PORT_BITS) & 31u;
                binding[index] = insertBits(binding[index], cells[lane], shift, PORT_BITS);
            }
        }
    }
}
