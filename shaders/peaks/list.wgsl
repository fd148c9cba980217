// Writes the caller's lists. A team has one key, which it puts in its place if that is among the best. It also has one
// place of the list, which it clears if there are too few peaks to fill it.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   memory/ or texture/: write_output
//   peaks/: is_in_piece offset_of
//   peaks/keys: NO_PEAK bits_of peak_place read_key
//   peaks/standing: locate_team standing_of
//   src/shader/: GROUP_SIZE

fn write_word(number: u32, list: u32, word: u32) {
    write_output(vec4(number, 0u, 0u, list), array(word), 1u);
}

fn write_peak(number: u32, list: u32, place: vec4<u32>, bits: u32, offset: vec3<f32>) {
    let first = 1u + params.search.peak_words * number;
    for (var axis = 0u; axis < 4u; axis++) { // unrolled
        write_word(first + axis, list, place[axis]);
    }
    write_word(first + 4u, list, bits);
    if params.search.peak_words > 5u {
        for (var axis = 0u; axis < 3u; axis++) { // unrolled
            write_word(first + 5u + axis, list, bitcast<u32>(offset[axis]));
        }
    }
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
    let place = peak_place(key.y) + vec4(0u, 0u, 0u, own.w);
    if (key.y != NO_PEAK.y) & (standing.place < count) & is_in_piece(place) {
        write_peak(standing.place, own.w, place + vec4(0u, 0u, 0u, params.search.first_list), bits_of(key), offset_of(place, key));
    }
    if (own.x >= count) & (own.x < params.search.limit) {
        write_peak(own.x, own.w, vec4(0u), 0u, vec3(0.0));
    }
    if own.x == 0u {
        write_word(0u, own.w, count);
    }
}
