// Turns a thread's accumulators into whole words, and writes them.

alias Results = array<Acc, OUTPUT_LANES>;

const EVERY_LANE = (1u << OUTPUT_LANES) - 1u;

// `wanted` has a bit for each lane that is to be written.
fn store_lanes(accs: Results, corner: vec4<u32>, wanted: u32) {
    var words: array<u32, OUTPUT_WORDS>;
    var aux: array<u32, OUTPUT_LANES>;
    for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
        let cells = finish(accs[lane], in_tensor(corner + lane_offset(lane)));
        words[lane / OUTPUT_PER_WORD] |= cells.x << (lane % OUTPUT_PER_WORD * OUTPUT_BITS);
        aux[lane] = cells.y;
    }
    write_output(corner, words, wanted);
    write_output_aux(corner, aux, wanted);
    store_rest(accs, corner, wanted);
}

// A bit for each lane from `corner` that is inside the output.
fn lanes_inside(corner: vec4<u32>) -> u32 {
    let room = params.written - corner;
    let count = min(select(room.w, room.x * CHANNELS, OUTPUT_LANES > CHANNELS), OUTPUT_LANES);
    return select(0u, (1u << count) - 1u, all(corner < params.written));
}

fn store(accs: Results, corner: vec4<u32>) {
    store_lanes(accs, corner, lanes_inside(corner));
}
