// A team has the best key of one cell, and a member for each of its blocks. If that key is among the best, they leave
// the keys of the blocks' peaks in its place. A cell in another piece of the input is left to that piece's pass.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: divide
//   peaks/block: block_step with_block
//   peaks/keys: NO_PEAK peak_place read_key write_key
//   peaks/standing: locate_team standing_of
//   src/shader/: GROUP_SIZE

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let thread = params.first_thread + id.x;
    let member = local & (params.team - 1u);
    let own = locate_team(thread);
    let chosen = read_key(own.x, params.search.keys, own.w);
    var number = own.x;
    var is_spare = chosen.y == NO_PEAK.y;
    if params.search.keys > params.search.kept {
        let standing = standing_of(chosen, own.w, local);
        number = standing.place;
        is_spare = own.x >= standing.peaks;
    }
    if thread >= params.end_thread {
        return;
    }
    if is_spare & (own.x < params.search.kept) {
        write_key(vec4(own.x * params.team + member, own.yzw), NO_PEAK);
    }
    let place = peak_place(chosen.y) + vec4(0u, 0u, 0u, own.w) - params.search.origin;
    if (chosen.y != NO_PEAK.y) & (number < params.search.kept) & all((place >= params.search.first) & (place < params.search.end)) {
        let block = divide(place - params.search.first, params.search.side);
        let first_block = block & ~((params.search.blocks - 1u) * params.search.pitch);
        let corner = params.search.first + first_block * params.search.side.by;
        write_key(vec4(number * params.team + member, own.yzw), with_block(NO_PEAK, corner + member * block_step()));
    }
}
