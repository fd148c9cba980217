// Windows with a footprint. A thread combines a list of lookups, which is the same for every window. Each is one tap
// of the input. Or it is a run of taps in one of the tables that earlier passes have left, one behind another along z.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: anchor locate
//   common/lanes: Lanes as_lanes as_results
//   common/line: fold_line
//   common/masks: keep_all keep_row
//   common/numbers: nearest
//   common/store: store
//   common/table: table_word
//   source/: load
//   src/shader/: CHANNELS CLIPPED GROUP_SIZE INPUT_LANES TILE

// The first tap of the thread's first window.
var<private> corner: vec4<u32>;

// A line of lookups goes along x.
fn tap_at(number: vec4<u32>) -> Lanes {
    let words = vec2(table_word(2u * number.x), table_word(2u * number.x + 1u));
    let wanted = corner + vec4(words.x & 0xffffu, words.x >> 16u, words.y & 0xffffu, 0u) * params.walk.dilation.by;
    let size = params.walk.size;
    var at = wanted;
    var mask = keep_all();
    if CLIPPED {
        at = vec4(at.x, nearest(at.y, size.y), nearest(at.z, size.z), at.w);
        if INPUT_LANES > CHANNELS {
            mask = keep_row(at.x);
        } else {
            at.x = nearest(at.x, size.x);
        }
    }
    let behind = vec4(0u, 0u, (words.y >> 16u) * params.table_depth, 0u);
    return as_lanes(load(at + behind, mask, !CLIPPED || all(at == wanted)));
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let cell = locate(thread) * TILE;
    corner = cell * params.walk.stride.by - params.walk.before;
    anchor(corner, cell);
    store(as_results(fold_line(vec4(0u), vec4(1u, 0u, 0u, 0u), params.lookup_count)), cell);
}
