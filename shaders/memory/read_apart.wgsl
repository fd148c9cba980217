// Reads lanes that aren't neighbours in their buffer, such as the planes of a tensor that is pooled into texels.

const PORT_PER_PACKET = PORT_PER_WORD;

fn read_port(at: vec4<u32>) -> array<u32, PORT_WORDS> {
    var words: array<u32, PORT_WORDS>;
    for (var lane = 0u; lane < PORT_LANES; lane++) { // unrolled
        // A lane in a margin is read from anywhere in the binding, and masked afterwards.
        let address = port_address(at + lane_offset(lane));
        let word = load_port_packet(min(address / PORT_PER_WORD, params.port.last)).x;
        words[lane / PORT_PER_WORD] |= port_bits(word, address % PORT_PER_WORD) << (lane % PORT_PER_WORD * PORT_BITS);
    }
    return words;
}
