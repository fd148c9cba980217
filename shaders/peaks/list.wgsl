// Writes the caller's lists. A team has one key, which it puts in its place if that is among the best. It also has one
// place of the list, which it clears if there are too few peaks to fill it.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   memory/ or texture/: write_output
//   peaks/keys: NO_PEAK bits_of peak_place read_key
//   peaks/standing: locate_team standing_of
//   src/shader/: GROUP_SIZE

fn write_word(number: u32, list: u32, word: u32) {
    write_output(vec4(number, 0u, 0u, list), array(word), 1u);
}

fn write_peak(number: u32, list: u32, place: vec4<u32>, bits: u32) {
    for (var axis = 0u; axis < 4u; axis++) { // unrolled
        write_word(1u + 5u * number + axis, list, place[axis]);
    }
    write_word(5u + 5u * number, list, bits);
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let thread = params.first_thread + id.x;
    let own = locate_team(thread);
    let key = read_key(own.x, params.search.keys, own.w);
    let standing = standing_of(key, own.w, local);
    if (thread >= params.end_thread) | ((local & (params.team - 1u)) > 0u) {
        return;
    }
    let count = min(standing.peaks, params.search.kept);
    if (key.y != NO_PEAK.y) & (standing.place < count) {
        write_peak(standing.place, own.w, peak_place(key.y) + vec4(0u, 0u, 0u, own.w), bits_of(key));
    }
    if (own.x >= count) & (own.x < params.search.limit) {
        write_peak(own.x, own.w, vec4(0u), 0u);
    }
    if own.x == 0u {
        write_word(0u, own.w, count);
    }
}
