// The winner of a max or min, bit for bit unless it changes type or scale.

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    var bits = input_from_rank(acc.x ^ RANK_FLIP);
    bits = select(bits, INPUT_NAN, INPUT_IS_FLOAT & (acc.x == NAN_RANK));
    if CONVERTS {
        bits = rescale(input_decode(bits));
    }
    var index = 0u;
    if POSITIONS {
        index = index_of_position(u32(acc.y), at);
    }
    let nothing = vec2(output_zero(), NO_INDEX);
    return select(vec2(bits, index), nothing, acc.x == EMPTY.x);
}
