// Gathers narrow elements whose rows don't begin on a word, with no atomics: a word belongs to the
// thread that has its first element, and that thread gathers the rest of it too. Its TILE is one element.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   back/gather: gather
//   common/grid: locate
//   common/store: Results store
//   memory/port: OUTPUT_PER_WORD output_address
//   src/shader/: GROUP_SIZE

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    // Addresses rise with the elements' numbers, so a word's elements are neighbours.
    let first = thread * OUTPUT_PER_WORD;
    var previous_word = 0xffffffffu;
    if first > 0u {
        let previous = locate(first - 1u);
        previous_word = output_address(previous) / OUTPUT_PER_WORD;
    }
    var owns = false;
    for (var number = first; number < min(first + 2u * OUTPUT_PER_WORD - 1u, params.element_count); number++) {
        let at = locate(number);
        let word = output_address(at) / OUTPUT_PER_WORD;
        owns = select(owns, number < first + OUTPUT_PER_WORD, word != previous_word);
        previous_word = word;
        if owns {
            store(Results(gather(at)[0][0]), at);
        }
    }
}
