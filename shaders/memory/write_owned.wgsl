// Writes one narrow element into a word that no other thread writes.

fn write_port(at: vec4<u32>, words: array<u32, PORT_WORDS>, wanted: u32) {
    let address = port_address(at);
    let index = address / PORT_PER_WORD;
    if wanted != 0u {
        binding[index] = insertBits(binding[index], words[0], address % PORT_PER_WORD * PORT_BITS, PORT_BITS);
    }
}
