// Taps are the elements of the caller's tensor.

// Only an accumulator that has no blank looks at positions.
fn position_of(at: vec4<u32>, lane: u32) -> u32 {
    let terms = at * params.position_stride;
    let row = params.position_base + terms.z + terms.y;
    if INTERLEAVED > 1u {
        return row + (at.x + lane) / INTERLEAVED * params.position_stride.x;
    } else {
        return row + terms.x + lane / CHANNELS * params.position_stride.x;
    }
}

// The taps from `at`. They are empty outside `mask`, or everywhere if they aren't `wanted`.
// All lanes but those of the margins must be inside the input.
fn load(at: vec4<u32>, mask: Mask, wanted: bool) -> Taps {
    let words = read_padded(at);
    let blanks = blank() * (0xffffffffu / INPUT_ONES);
    var taps: Taps;
    for (var word = 0u; word < INPUT_WORDS; word++) { // unrolled
        let start = word * INPUT_PER_WORD;
        let end = min(start + INPUT_PER_WORD, INPUT_PHASE + INPUT_LANES);
        let kept = select(0u, mask[word], wanted);
        let filled = (words[word] & kept) | (blanks & ~kept);
        for (var place = max(start, INPUT_PHASE); place < end; place++) { // unrolled
            let lane = place - INPUT_PHASE;
            if HAS_BLANK {
                taps[lane] = lift(filled, place - start, 0u);
            } else {
                let tap = lift(words[word], place - start, position_of(at, lane));
                taps[lane] = select(EMPTY, tap, input_bits(kept, place - start) != 0u);
            }
            if WEIGHTED {
                let tap = weigh(taps[lane], in_tensor(at + lane_offset(lane)));
                taps[lane] = select(EMPTY, tap, input_bits(kept, place - start) != 0u);
            }
        }
    }
    return taps;
}
