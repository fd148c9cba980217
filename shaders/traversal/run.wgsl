// Large overlapping windows, along one axis (van Herk; Gil and Werman). A thread makes RUN outputs
// whose windows share a core, so each is a suffix of the taps before the core, the core, and a
// prefix of the taps after it. Nothing is ever subtracted, so sums leave no residue.
// Needs RUN, STRIDED, the unit vector AXIS, `tap_at` and `fold_line`.
// Provides `Line` and `pool_run`.

// The taps of a thread's windows, numbered from the first one's first.
struct Line {
    origin: vec4<u32>,
    direction: vec4<u32>,
    // Those before `first` and from `end` on are empty.
    first: u32,
    end: u32,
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
        return tap_at(line.origin + start * line.direction, true);
    }
}

fn pool_run(line: Line) -> array<Lanes, RUN> {
    let taps = dot(params.walk.taps, AXIS);
    let step = select(1u, params.step.x, STRIDED);
    var run: array<Lanes, RUN>;
    run[RUN - 1u] = fold_taps(line, (RUN - 1u) * step, taps);
    for (var back = 1u; back < RUN; back++) { // unrolled
        let n = RUN - 1u - back;
        run[n] = merge(fold_step(line, n * step), run[n + 1u]);
    }
    var prefix = no_taps();
    for (var n = 1u; n < RUN; n++) { // unrolled
        prefix = merge(prefix, fold_step(line, taps + (n - 1u) * step));
        run[n] = merge(run[n], prefix);
    }
    return run;
}
