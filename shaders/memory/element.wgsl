// Reads one element of the input's buffer, wherever in a packet it lies.

fn read_element(at: vec4<u32>) -> u32 {
    let address = input_address(at);
    let packet = load_input_packet(address / INPUT_PER_PACKET);
    let word = address / INPUT_PER_WORD % INPUT_PACKET_WORDS;
    let pair = select(packet.xy, packet.zw, word >= 2u);
    return input_bits(select(pair.x, pair.y, word % 2u == 1u), address % INPUT_PER_WORD);
}
