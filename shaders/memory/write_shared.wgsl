// Writes narrow elements into words that other threads, or other tensors, have a share of.
// Needs `binding`, PORT_BITS and PORT_WORDS. Provides `write_port`.

fn write_port(at: vec4<u32>, cells: vec4<u32>, inside: vec4<bool>) {
    const ONES = vec4(0xffffffffu >> (32u - PORT_BITS));
    let each = port_address(at) + vec4(0u, 1u, 2u, 3u);
    let shift = (each * PORT_BITS) & vec4(31u);
    for (var word = 0u; word < PORT_WORDS; word++) { // unrolled
        let index = (each.x >> PORT_WORD_SHIFT) + word;
        let mine = select(vec4(0u), ONES << shift, inside & ((each >> vec4(PORT_WORD_SHIFT)) == vec4(index)));
        let placed = (cells << shift) & mine;
        let bits = placed.x | placed.y | placed.z | placed.w;
        let owned = mine.x | mine.y | mine.z | mine.w;
        if owned == 0xffffffffu {
            atomicStore(&binding[index], bits);
        } else if owned != 0u {
            // Nobody else changes these bits, so flipping them gives the same word in any order.
            atomicXor(&binding[index], (atomicLoad(&binding[index]) & owned) ^ bits);
        }
    }
}
