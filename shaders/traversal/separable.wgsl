// Large overlapping windows, along one axis (van Herk; Gil and Werman). A thread makes RUN outputs
// whose windows share a core, so each is a suffix of the taps before the core, the core, and a
// prefix of the taps after it. Nothing is ever subtracted, so sums leave no residue.
// Needs RUN, STRIDED, `load`, `fold_line` and `store`.

// The taps of a thread's windows, numbered from the first one's first.
struct Line {
    origin: vec4<u32>,
    direction: vec4<u32>,
    // Those from `first` up to `end` are inside the input.
    first: u32,
    end: u32,
}

fn line_of(output: vec4<u32>) -> Line {
    let endless = Window(walk_window(output).start, vec4(0xffffffffu));
    let first = dot(walk_taps_before(endless, params.walk.before), params.axis);
    let end = dot(walk_taps_before(endless, params.walk.before + params.walk.size), params.axis);
    return Line(endless.start - params.walk.before, params.axis * params.walk.dilation.by, first, end);
}

fn fold_taps(line: Line, start: u32, end: u32) -> Lanes {
    let first = clamp(start, line.first, line.end);
    let count = clamp(end, line.first, line.end) - first;
    var total = no_taps();
    if count > 0u {
        total = fold_line(line.origin + first * line.direction, line.direction, count);
    }
    return total;
}

// The taps by which one window leads the next, from number `start`.
fn fold_step(line: Line, start: u32) -> Lanes {
    if STRIDED {
        return fold_taps(line, start, start + params.step.x);
    } else {
        return load(line.origin + start * line.direction, 0, params.walk.size);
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
    let pitch = params.axis * params.pitch.by;
    let output = cell + divide(cell, params.pitch) * pitch * (RUN - 1u);
    let line = line_of(output);
    let taps = dot(params.walk.taps, params.axis);
    let step = select(1u, params.step.x, STRIDED);

    // `suffixes[n]` is the core and the n steps before it.
    var suffixes: array<Lanes, RUN>;
    suffixes[0] = fold_taps(line, (RUN - 1u) * step, taps);
    for (var n = 1u; n < RUN; n++) { // unrolled
        suffixes[n] = merge(fold_step(line, (RUN - 1u - n) * step), suffixes[n - 1u]);
    }
    store(suffixes[RUN - 1u], output, 0u);
    var prefix = no_taps();
    for (var n = 1u; n < RUN; n++) { // unrolled
        prefix = merge(prefix, fold_step(line, taps + (n - 1u) * step));
        store(merge(suffixes[RUN - 1u - n], prefix), output + n * pitch, 0u);
    }
}
