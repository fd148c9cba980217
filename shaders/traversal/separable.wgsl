// One axis of a large window, whose unit vector is AXIS. Each thread reads and writes its own run.

// The taps of a thread's windows. Those before number `first`, and from `end` on, are outside the input.
struct Line {
    origin: vec4<u32>,
    direction: vec4<u32>,
    first: u32,
    end: u32,
}

fn line_of(output: vec4<u32>) -> Line {
    let endless = Window(walk_window(output).start, vec4(0xffffffffu));
    let first = dot(walk_taps_before(endless, params.walk.before), AXIS);
    let end = dot(walk_taps_before(endless, params.walk.before + params.walk.size), AXIS);
    let origin = select(output, endless.start - params.walk.before, AXIS == vec4(1u));
    return Line(origin, AXIS * params.walk.dilation.by, first, end);
}

fn tap_at(at: vec4<u32>) -> Lanes {
    return load(at, keep_all(), true);
}

fn fold_taps(line: Line, start: u32, end: u32) -> Lanes {
    let first = clamp(start, line.first, line.end);
    return fold_line(line.origin + first * line.direction, line.direction, clamp(end, line.first, line.end) - first);
}

// The taps by which one window leads the next, from number `start`.
fn fold_step(line: Line, start: u32) -> Lanes {
    if STRIDED {
        return fold_taps(line, start, start + params.run_step);
    } else {
        let wanted = dot(line.origin + start * line.direction, AXIS);
        let inside = nearest(wanted, dot(params.walk.size, AXIS));
        return load(select(line.origin, vec4(inside), AXIS == vec4(1u)), keep_all(), REPEATS | (inside == wanted));
    }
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

    let line = line_of(output);
    let taps = dot(params.walk.taps, AXIS);
    let step = select(1u, params.run_step, STRIDED);
    let run = pool_run(line, fold_taps(line, (RUN - 1u) * step, taps), taps, step);
    let wanted = lanes_inside(output);
    for (var n = 0u; n < RUN; n++) { // unrolled
        let at = output + n * pitch;
        if dot(at, AXIS) < dot(params.written, AXIS) {
            store_lanes(run[n], at, wanted);
        }
    }
}
