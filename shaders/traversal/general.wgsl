// Any window, in plain loops: one output a thread, in each of LANES neighbouring channels.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: anchor locate
//   common/lanes: Lanes as_lanes as_results merge no_taps
//   common/line: fold_line
//   common/masks: keep_all
//   common/store: store
//   source/: load
//   src/shader/: GROUP_SIZE TILE
//   windows/span: span_of
//   windows/window: Span

fn tap_at(at: vec4<u32>) -> Lanes {
    return as_lanes(load(at, keep_all(), true));
}

fn fold_span(span: Span) -> Lanes {
    let step = params.walk.dilation.by;
    var total = no_taps();
    var z = 0u;
    loop {
        var plane = no_taps();
        var y = 0u;
        loop {
            let first = span.first + vec4(0u, y, z, 0u) * step;
            plane = merge(plane, fold_line(first, vec4(step.x, 0u, 0u, 0u), span.count.x));
            y++;
            if y >= span.count.y { break; }
        }
        total = merge(total, plane);
        z++;
        if z >= span.count.z { break; }
    }
    return total;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let cell = locate(thread) * TILE;
    let span = span_of(cell);
    anchor(span.first, cell);
    var total = no_taps();
    if all(span.count.xyz > vec3(0u)) {
        total = fold_span(span);
    }
    store(as_results(total), cell);
}
