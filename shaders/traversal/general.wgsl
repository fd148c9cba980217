// Any window, in plain loops: one output a thread, in each of LANES neighbouring channels.
// Needs `span_of`, `fold_line` and `store`.

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let cell = locate(thread) * TILE;
    let span = span_of(cell);
    let step = params.walk.dilation.by;

    var total = no_taps();
    for (var z = 0u; z < span.count.z; z++) {
        var plane = no_taps();
        for (var y = 0u; y < span.count.y; y++) {
            let first = span.first + vec4(0u, y, z, 0u) * step;
            plane = merge(plane, fold_line(first, vec4(step.x, 0u, 0u, 0u), span.count.x));
        }
        total = merge(total, plane);
    }
    store(total, cell, 0u);
}
