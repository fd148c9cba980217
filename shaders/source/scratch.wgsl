// Taps are the accumulators that an earlier pass left. Those with a second word are never narrow.

// The taps from `at`. They are empty outside `mask`, or everywhere if they aren't `wanted`.
// All lanes but those of the margins must be inside the input.
fn load(at: vec4<u32>, mask: Mask, wanted: bool) -> Taps {
    let words = read_input(at);
    let aux = read_input_aux(at);
    let blanks = (stow(EMPTY) >> vec2(STOWED_SHIFT, 0u)) * vec2(0xffffffffu / INPUT_ONES, 1u);
    var taps: Taps;
    for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
        let place = lane + INPUT_PHASE;
        let kept = vec2(select(0u, mask[place / INPUT_PER_WORD], wanted));
        let cells = (vec2(words[place / INPUT_PER_WORD], aux[lane + INPUT_AUX_PHASE]) & kept) | (blanks & ~kept);
        taps[lane] = unstow(vec2(input_bits(cells.x, place % INPUT_PER_WORD) << STOWED_SHIFT, cells.y));
    }
    return taps;
}
