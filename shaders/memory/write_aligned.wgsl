// Writes whole blocks. The lanes of a block are either all wanted, or all not.

fn write_port(at: vec4<u32>, words: array<u32, PORT_WORDS>, wanted: u32) {
    let per_block = PORT_BLOCK_WORDS * PORT_PER_WORD;
    let first = port_address(at) / per_block;
    for (var block = 0u; block < PORT_WORDS / PORT_BLOCK_WORDS; block++) { // unrolled
        var cells = vec4(0u);
        for (var word = 0u; word < PORT_BLOCK_WORDS; word++) { // unrolled
            cells[word] = words[block * PORT_BLOCK_WORDS + word];
        }
        if (wanted & (1u << (block * per_block))) != 0u {
            binding[first + block] = narrow_width(cells);
        }
    }
}
