// Writes elements one by one into words that no other thread writes.
// Needs `binding`, PORT_BITS and PORT_LANES. Provides `write_port`.

fn write_port(at: vec4<u32>, cells: vec4<u32>, inside: vec4<bool>) {
    const PER_WORD = 32u / PORT_BITS;
    let first = address(params.port, at);
    for (var lane = 0u; lane < PORT_LANES; lane++) { // unrolled
        if inside[lane] {
            let index = (first + lane) / PER_WORD;
            if PER_WORD == 1u {
                binding[index] = cells[lane];
            } else {
                let shift = (first + lane) % PER_WORD * PORT_BITS;
                binding[index] = insertBits(binding[index], cells[lane], shift, PORT_BITS);
            }
        }
    }
}
