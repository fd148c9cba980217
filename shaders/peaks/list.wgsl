// Writes the caller's lists. A thread has one key, whose place in its list is the number of keys that beat it.
// It also has one place of the list, which it clears if there are too few peaks to fill it.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: locate
//   memory/ or texture/: write_output
//   peaks/keys: NO_PEAK beats bits_of peak_place read_key
//   src/shader/: GROUP_SIZE TURN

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
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let own = locate(thread);
    let key = read_key(own.x, params.search.keys, own.w);
    var better = 0u;
    var count = 0u;
    for (var number = 0u; number < params.search.keys; number += TURN) {
        for (var turn = 0u; turn < TURN; turn++) { // unrolled
            let other = read_key(number + turn, params.search.keys, own.w);
            better += u32(beats(other, key));
            count += u32(other.y != NO_PEAK.y);
        }
    }
    if key.y != NO_PEAK.y {
        write_peak(better, own.w, peak_place(key.y) + vec4(0u, 0u, 0u, own.w), bits_of(key));
    }
    if own.x >= count {
        write_peak(own.x, own.w, vec4(0u), 0u);
    }
    if own.x == 0u {
        write_word(0u, own.w, count);
    }
}
