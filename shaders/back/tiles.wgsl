// Gathers one TILE a thread. If they are BANDED, threads go down the plane in bands of a few tiles and a few channels.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   back/gather: gather
//   common/grid: digits locate
//   common/store: Results store
//   src/shader/: BANDED GROUP_SIZE LANES OUTPUT_LANES TILE

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    var corner: vec4<u32>;
    if BANDED {
        let within = digits(thread, params.piece);
        corner = (locate(within.w) * params.piece.by.ywwx + vec4(within.yz, 0u, within.x)) * TILE;
        if any(corner >= params.written) {
            return;
        }
    } else {
        corner = locate(thread) * TILE;
    }
    let tile = gather(corner);
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        for (var pixel = 0u; pixel < LANES / OUTPUT_LANES; pixel++) { // unrolled
            var results: Results;
            for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
                results[lane] = tile[y][pixel * OUTPUT_LANES + lane];
            }
            store(results, corner + vec4(pixel, y, 0u, 0u));
        }
    }
}
