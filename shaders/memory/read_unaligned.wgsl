// Reads up to four neighbouring elements from any address, loading each word once.
// Needs PORT_BITS, PORT_LANES and `load_port_word`. Provides `read_port`.

fn read_port(at: vec4<u32>) -> vec4<u32> {
    let each = port_address(at) + min(vec4(0u, 1u, 2u, 3u), vec4(PORT_LANES - 1u));
    let index = each >> vec4(PORT_WORD_SHIFT);
    var words = vec4(load_port_word(index.x));
    if PORT_LANES > 1u {
        words = select(vec4(load_port_word(index.w)), words, index == index.xxxx);
    }
    if PORT_LANES > 2u && PORT_BITS > 8u {
        words = select(words, vec4(load_port_word(index.y)), index == index.yyyy);
    }
    if PORT_LANES > 3u && PORT_BITS > 16u {
        words.z = load_port_word(index.z);
    }
    return (words >> ((each * PORT_BITS) & vec4(31u))) & vec4(0xffffffffu >> (32u - PORT_BITS));
}
