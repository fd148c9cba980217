// Reads one element of the input's buffer, wherever in a block it lies.

fn read_element(at: vec4<u32>) -> u32 {
    let address = input_address(at);
    let block = load_input_block(address / INPUT_PER_BLOCK);
    let word = address / INPUT_PER_WORD % INPUT_BLOCK_WORDS;
    let pair = select(block.xy, block.zw, word >= 2u);
    return input_bits(select(pair.x, pair.y, word % 2u == 1u), address % INPUT_PER_WORD);
}
