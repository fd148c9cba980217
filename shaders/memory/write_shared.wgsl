// Writes lanes that begin anywhere in a word. Other threads, or other tensors, may have the rest of
// the words at either end.

fn write_port(at: vec4<u32>, words: array<u32, PORT_WORDS>, wanted: u32) {
    let whole_word = (1u << PORT_PER_WORD) - 1u;
    let address = port_address(at);
    let shift = address % PORT_PER_WORD * PORT_BITS;
    let placed = wanted << (address % PORT_PER_WORD);
    for (var word = 0u; word < (PORT_LANES + 2u * PORT_PER_WORD - 2u) / PORT_PER_WORD; word++) { // unrolled
        var bits = 0u;
        if word < PORT_WORDS {
            bits = words[min(word, PORT_WORDS - 1u)] << shift;
        }
        if word > 0u {
            bits |= (words[max(word, 1u) - 1u] >> 1u) >> (31u - shift);
        }
        let index = address / PORT_PER_WORD + word;
        let mine = (placed >> (word * PORT_PER_WORD)) & whole_word;
        if STORES_EVERY_LANE && word > 0u && (word + 1u) * PORT_PER_WORD <= PORT_LANES {
            atomicStore(&binding[index], bits);
        } else if mine == whole_word {
            atomicStore(&binding[index], bits);
        } else if mine != 0u {
            // The first product moves each lane's bit to the bottom of that lane, and the second fills the lane.
            let spread = select(0x8001u, 0x204081u, PORT_BITS == 8u);
            let owned = ((mine * spread) & (0xffffffffu / PORT_ONES)) * PORT_ONES;
            // Each sets bits only to their final values, so the word comes out the same in any order.
            atomicAnd(&binding[index], ~owned | bits);
            atomicOr(&binding[index], bits & owned);
        }
    }
}
