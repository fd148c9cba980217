// A thread picks its outputs one after another. It has as many as fill a word or a texel, so that no other thread
// writes part of one.

fn store_picks(corner: vec4<u32>) {
    var results: Results;
    if OUTPUT_LANES == 1u {
        results[0] = pick(corner);
    } else {
        var lane = 0u;
        loop {
            // Each result pushes the others down, so that no register is indexed.
            for (var earlier = 1u; earlier < OUTPUT_LANES; earlier++) { // unrolled
                results[earlier - 1u] = results[earlier];
            }
            results[OUTPUT_LANES - 1u] = pick(min(corner + lane_offset(lane), params.written - 1u));
            lane++;
            if lane == OUTPUT_LANES { break; }
        }
    }
    store(results, corner);
}
