// Medians and modes of any window. Each output is picked from its own taps, and shares nothing with its neighbours.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: locate
//   order/one_by_one: store_picks
//   src/shader/: GROUP_SIZE TILE

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    store_picks(locate(thread) * TILE);
}
