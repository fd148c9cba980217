// A thread walks along the blocks of one cell, and leaves the key of its best peak.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: locate
//   peaks/block: block_step blocks_in_a_cell corner_of with_block
//   peaks/keys: NO_PEAK write_key
//   src/shader/: GROUP_SIZE

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let cell = locate(thread);
    var corner = corner_of(cell);
    var best = NO_PEAK;
    var left = blocks_in_a_cell();
    loop {
        best = with_block(best, corner);
        corner += block_step();
        left--;
        if left == 0u { break; }
    }
    write_key(cell, best);
}
