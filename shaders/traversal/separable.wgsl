// One axis of a large window, whose unit vector is AXIS (van Herk; Gil and Werman). A thread makes a
// RUN of outputs whose windows share a core, so each is a suffix of the taps before the core, the
// core, and a prefix of the taps after it. Nothing is ever subtracted, so sums leave no residue.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: anchor divide locate
//   common/lanes: Lanes as_lanes as_results merge
//   common/line: fold_line
//   common/masks: keep_all
//   common/numbers: nearest
//   common/store: lanes_inside store_lanes
//   source/: load
//   src/shader/: AXIS DILATED GROUP_SIZE REPEATS RUN STRIDED TILE
//   windows/: walk_taps_before walk_window
//   windows/window: Window

// The taps of a thread's windows, numbered from the first window's first. Those before number
// `first`, and from `end` on, are outside the input.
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
    return Line(origin, AXIS * select(vec4(1u), params.walk.dilation.by, DILATED), first, end);
}

fn tap_at(at: vec4<u32>) -> Lanes {
    return as_lanes(load(at, keep_all(), true));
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
        let at = select(line.origin, vec4(inside), AXIS == vec4(1u));
        return as_lanes(load(at, keep_all(), REPEATS | (inside == wanted)));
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
    let pitch = AXIS * select(vec4(1u), params.pitch.by, DILATED);
    let output = cell + select(cell, divide(cell, params.pitch), DILATED) * pitch * (RUN - 1u);
    anchor(select(output, vec4(0u), AXIS == vec4(1u)), output);

    let line = line_of(output);
    let taps = dot(params.walk.taps, AXIS);
    let step = select(1u, params.run_step, STRIDED);
    var suffixes: array<Lanes, RUN>;
    suffixes[RUN - 1u] = fold_taps(line, (RUN - 1u) * step, taps);
    for (var back = 1u; back < RUN; back++) { // unrolled
        let n = RUN - 1u - back;
        suffixes[n] = merge(fold_step(line, n * step), suffixes[n + 1u]);
    }
    var prefix = fold_step(line, taps);
    for (var n = 1u; n < RUN; n++) { // unrolled
        if n > 1u {
            prefix = merge(prefix, fold_step(line, taps + (n - 1u) * step));
        }
        suffixes[n] = merge(suffixes[n], prefix);
    }
    let wanted = lanes_inside(output);
    for (var n = 0u; n < RUN; n++) { // unrolled
        let at = output + n * pitch;
        store_lanes(as_results(suffixes[n]), at, select(0u, wanted, dot(at, AXIS) < dot(params.written, AXIS)));
    }
}
