// A thread leaves the key of the peak in one block of a cell that has been selected. The `mask` port has
// the position of that cell's best peak. A cell in another piece of the input is left to that piece's pass.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: divide locate
//   memory/: read_mask
//   peaks/block: block_step blocks_in_a_cell with_block
//   peaks/keys: NO_PEAK peak_place write_key
//   src/shader/: GROUP_SIZE

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let own = locate(thread);
    let chosen = read_mask(vec4(own.x >> countTrailingZeros(blocks_in_a_cell()), own.yzw))[0];
    let place = peak_place(chosen) + vec4(0u, 0u, 0u, own.w) - params.search.origin;
    if chosen == NO_PEAK.y {
        write_key(own, NO_PEAK);
    } else if all((place >= params.search.first) & (place < params.search.end)) {
        let block = divide(place - params.search.first, params.search.side);
        let first_block = block & ~((params.search.blocks - 1u) * params.search.pitch);
        let corner = params.search.first + first_block * params.search.side.by;
        write_key(own, with_block(NO_PEAK, corner + (own.x & (blocks_in_a_cell() - 1u)) * block_step()));
    }
}
