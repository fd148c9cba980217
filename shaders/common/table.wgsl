// The table at the end of the uniform, which describes a footprint.

fn table_word(number: u32) -> u32 {
    let words = params.table[number / 4u];
    let pair = select(words.xy, words.zw, number % 4u >= 2u);
    return select(pair.x, pair.y, number % 2u == 1u);
}
