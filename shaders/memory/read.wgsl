// Reads lanes from a buffer, a packet at a time. Unless they are aligned, they may begin up to
// PORT_SLACK elements into a word, and are shifted down to its start.

const PORT_PER_PACKET = PORT_PACKET_WORDS * PORT_PER_WORD;

fn read_port(at: vec4<u32>) -> array<u32, PORT_WORDS> {
    let latest_start = PORT_PHASE + PORT_SLACK;
    let packets = (latest_start + PORT_LANES + PORT_PER_PACKET - 1u) / PORT_PER_PACKET;
    let address = port_address(at);
    // The padding before the first row has addresses below zero, so this shift keeps the sign.
    let first = bitcast<u32>(bitcast<i32>(address) >> countTrailingZeros(PORT_PER_PACKET));
    var loaded: array<u32, PORT_WORDS + 4u>;
    for (var packet = 0u; packet < packets; packet++) { // unrolled
        var index = first + packet;
        // A packet that may hold nothing but margin or border is read from anywhere in the binding.
        if LOADS_STRAY || (packet + 1u) * PORT_PER_PACKET <= latest_start + MARGIN_BEFORE || packet * PORT_PER_PACKET + MARGIN_AFTER >= PORT_PHASE + PORT_LANES {
            index = min(index, params.port.last);
        }
        let words = load_port_packet(index);
        for (var word = 0u; word < PORT_PACKET_WORDS; word++) { // unrolled
            loaded[packet * PORT_PACKET_WORDS + word] = words[word];
        }
    }
    let shift = address % PORT_PER_WORD * PORT_BITS;
    var words: array<u32, PORT_WORDS>;
    for (var word = 0u; word < PORT_WORDS; word++) { // unrolled
        if PORT_SLACK > 0u {
            words[word] = (loaded[word] >> shift) | ((loaded[word + 1u] << 1u) << (31u - shift));
        } else {
            words[word] = loaded[word];
        }
    }
    return words;
}
