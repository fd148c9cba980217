// Writes whole packets. The lanes of a packet are either all wanted, or all not.

fn write_port(at: vec4<u32>, words: array<u32, PORT_WORDS>, wanted: u32) {
    let per_packet = PORT_PACKET_WORDS * PORT_PER_WORD;
    let first = port_address(at) / per_packet;
    for (var packet = 0u; packet < PORT_WORDS / PORT_PACKET_WORDS; packet++) { // unrolled
        var cells = vec4(0u);
        for (var word = 0u; word < PORT_PACKET_WORDS; word++) { // unrolled
            cells[word] = words[packet * PORT_PACKET_WORDS + word];
        }
        if (wanted & (1u << (packet * per_packet))) != 0u {
            binding[first + packet] = narrow_width(cells);
        }
    }
}
