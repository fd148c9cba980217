// Says which lanes of a load are taps. The others are masked while they are still packed in words,
// which for bytes costs a quarter of masking them one by one.

alias Taps = array<Acc, INPUT_LANES>;
// For each word of a load, the bits of the lanes to keep.
alias Mask = array<u32, INPUT_WORDS>;

// The bits of a word that belong to its first `count` lanes, where the count may be out of range.
// No shift may be of a whole word, so it is made in halves.
fn bits_below(count: i32) -> u32 {
    if INPUT_BITS == 32u {
        return select(0u, 0xffffffffu, count > 0);
    } else {
        let half = u32(clamp(count, 0, i32(INPUT_PER_WORD))) * (INPUT_BITS / 2u);
        return ~((0xffffffffu << half) << half);
    }
}

// Keeps the lanes from `first` up to `end`. Only the lanes in the margins can be dropped: the first
// MARGIN_BEFORE and the last MARGIN_AFTER.
fn keep_lanes(first: u32, end: u32) -> Mask {
    var mask: Mask;
    for (var word = 0u; word < INPUT_WORDS; word++) { // unrolled
        let start = word * INPUT_PER_WORD;
        var bits = 0xffffffffu;
        if MARGIN_BEFORE > 0u && start < INPUT_PHASE + MARGIN_BEFORE {
            bits = ~bits_below(bitcast<i32>(first + INPUT_PHASE - start));
        }
        if MARGIN_AFTER > 0u && start + INPUT_PER_WORD + MARGIN_AFTER > INPUT_PHASE + INPUT_LANES {
            bits &= bits_below(bitcast<i32>(end + INPUT_PHASE - start));
        }
        mask[word] = bits;
    }
    return mask;
}

// Keeps those lanes of a load at `x` that are inside the input's row.
fn keep_row(x: u32) -> Mask {
    return keep_lanes(nearest(0u - x, INPUT_LANES + 1u) * CHANNELS, nearest(params.walk.size.x - x, INPUT_LANES + 1u) * CHANNELS);
}

fn keep_all() -> Mask {
    var mask: Mask;
    for (var word = 0u; word < INPUT_WORDS; word++) { // unrolled
        mask[word] = 0xffffffffu;
    }
    return mask;
}
