// Taps are the accumulators of four words that an earlier pass left. The last two lie behind the others, along z.

fn load(at: vec4<u32>, mask: Mask, wanted: bool) -> Taps {
    let behind = at + vec4(0u, 0u, params.walk.size.z, 0u);
    let first = read_input(at);
    let second = read_input_aux(at);
    let third = read_input(behind);
    let fourth = read_input_aux(behind);
    var taps: Taps;
    for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
        let place = lane + INPUT_PHASE;
        let aux_place = lane + INPUT_AUX_PHASE;
        let acc = Acc(first[place], second[aux_place], third[place], fourth[aux_place]);
        taps[lane] = select(EMPTY, acc, wanted & (mask[place] != 0u));
    }
    return taps;
}
