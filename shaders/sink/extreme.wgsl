// The winner of a max or min, bit for bit unless it changes type or scale.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.x == EMPTY.x;
}

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    var bits = bits_of_rank(acc.x);
    if CONVERTS {
        bits = rescale(input_decode(bits));
    }
    var index = 0u;
    if POSITIONS {
        index = index_of_position(u32(acc.y), at);
    }
    // The lowest rank says that the window is empty only if no tap can have it.
    var has_no_taps = acc.x == EMPTY.x;
    if NODATA || USES_EVERY_RANK {
        has_no_taps = select(is_empty(at), acc.y == EMPTY.y, POSITIONS);
    }
    return select(vec2(bits, index), vec2(output_zero(), NO_INDEX), has_no_taps);
}
