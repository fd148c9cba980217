// Gathers one TILE a thread. Needs `gather` and `store`.

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let corner = locate(thread) * TILE;
    let tile = gather(corner);
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        for (var group = 0u; group < STORES; group++) { // unrolled
            var accs: Lanes;
            for (var lane = 0u; lane < LANES; lane++) { // unrolled
                accs[lane] = tile[y][group * LANES + lane];
            }
            store(accs, corner + vec4(0u, y, 0u, 0u), group * LANES);
        }
    }
}
