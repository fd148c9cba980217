// Reads up to four neighbouring elements from any address, loading each word once.
// Needs PORT_BITS, PORT_LANES and `load_port_word`. Provides `read_port`.

fn read_port(at: vec4<u32>) -> vec4<u32> {
    const PER_WORD = 32u / PORT_BITS;
    let each = address(params.port, at) + min(vec4(0u, 1u, 2u, 3u), vec4(PORT_LANES - 1u));
    let index = each / PER_WORD;
    var words = vec4(load_port_word(index.x));
    if PORT_LANES > 1u {
        words = select(vec4(load_port_word(index.w)), words, index == index.xxxx);
    }
    if PORT_LANES > 2u && PER_WORD < 4u {
        words = select(words, vec4(load_port_word(index.y)), index == index.yyyy);
    }
    if PORT_LANES > 3u && PER_WORD < 2u {
        words.z = load_port_word(index.z);
    }
    return (words >> (each % PER_WORD * PORT_BITS)) & vec4(0xffffffffu >> (32u - PORT_BITS));
}
