// Medians of larger windows. A workgroup slices the input under its piece of the output into workgroup memory, a patch
// to a thread, and then picks each median from there. Patches begin every STEP columns, and overlap so that a window
// is in few of them.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/ or back/: Acc
//   common/grid: locate
//   common/params: Divider
//   common/row: in_tensor
//   order/: BETWEEN picked place_among rank_at
//   order/one_by_one: store_picks
//   order/slices: number_of sliced_patch
//   src/shader/: GROUP_SIZE INTERLEAVED PATCH STEP TILE

// The workgroup's first output.
var<private> piece: vec4<u32>;

// `digits`, for a number below 2^15. The upper half of a multiplier is then enough.
fn small_digits(flat: u32, radix: Divider) -> vec4<u32> {
    var above = vec4(flat);
    for (var axis = 0u; axis < 3u; axis++) { // unrolled
        above[axis + 1u] = (above[axis] * ((radix.multiplier[axis] >> 15u) + 1u)) >> (16u + radix.shift[axis]);
    }
    return vec4(above.xyz - above.yzw * radix.by.xyz, above.w);
}

fn pick(output: vec4<u32>) -> Acc {
    let place = in_tensor(output - piece) * params.walk.stride.by;
    var found = vec2(0);
    var ranks = vec2(0);
    if BETWEEN {
        // A compiler that knew the number of turns would make two copies of the search.
        for (var further = 0u; further < 2u + params.zero; further++) {
            found = rank_at(place, further);
            ranks = vec2(ranks.y, found.x);
        }
    } else {
        ranks.x = rank_at(place, 0u).x;
    }
    return picked(ranks, place_among(bitcast<u32>(found.y)).y, found.y == 0);
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) member: u32) {
    piece = locate(params.first_thread / GROUP_SIZE + group.x) * params.piece.by * TILE;
    let corner = piece * params.walk.stride.by - params.walk.before;
    for (var number = member; number < params.patch_count; number += GROUP_SIZE) {
        let place = small_digits(number, params.patches);
        var offset = place * vec4(STEP, PATCH.y, 1u, 1u);
        if INTERLEAVED > 1u {
            offset = vec4(offset.x * INTERLEAVED + offset.w, offset.yz, 0u);
        }
        patches[number_of(place)] = sliced_patch(corner + offset);
    }
    workgroupBarrier();
    for (var number = member; number < params.piece_count; number += GROUP_SIZE) {
        let first = piece + small_digits(number, params.piece) * TILE;
        if all(first < params.written) {
            store_picks(first);
        }
    }
}
