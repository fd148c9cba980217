// One axis of a large window: each thread reads and writes its own run.
// Needs AXIS, `pool_run` and `store`.

fn line_of(output: vec4<u32>) -> Line {
    let endless = Window(walk_window(output).start, vec4(0xffffffffu));
    let first = dot(walk_taps_before(endless, params.walk.before), AXIS);
    let end = dot(walk_taps_before(endless, params.walk.before + params.walk.size), AXIS);
    return Line(endless.start - params.walk.before, AXIS * params.walk.dilation.by, first, end);
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    // Under dilation, `pitch` threads interleave their outputs.
    let cell = locate(thread) * TILE;
    let pitch = AXIS * params.pitch.by;
    let output = cell + divide(cell, params.pitch) * pitch * (RUN - 1u);
    let run = pool_run(line_of(output));
    for (var n = 0u; n < RUN; n++) { // unrolled
        store(run[n], output + n * pitch, 0u);
    }
}
