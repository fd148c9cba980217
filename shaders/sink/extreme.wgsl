// The winner of a max or min, bit for bit unless it changes type or scale.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.x == EMPTY.x;
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    var outcome = Outcome(bits_of_rank(acc.x), 0u, false);
    if CONVERTS {
        outcome = rescale(input_decode(outcome.bits));
    }
    if POSITIONS {
        outcome.index = index_of_position(u32(acc.y), at);
    }
    // The lowest rank says that the window is empty only if no tap can have it.
    var has_no_taps = acc.x == EMPTY.x;
    if NODATA || USES_EVERY_RANK {
        has_no_taps = select(is_empty(at), acc.y == EMPTY.y, POSITIONS);
    }
    let words = select(vec2(outcome.bits, outcome.index), vec2(output_zero(), NO_INDEX), has_no_taps);
    return Outcome(words.x, words.y, outcome.rounded_up);
}
