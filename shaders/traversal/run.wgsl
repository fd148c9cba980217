// Large overlapping windows, along one axis (van Herk; Gil and Werman). A thread makes RUN outputs
// whose windows share a core, so each is a suffix of the taps before the core, the core, and a
// prefix of the taps after it. Nothing is ever subtracted, so sums leave no residue.

// Taps are numbered from the first window's first, and each window leads the next by `step` of them.
// The core is the taps from `(RUN - 1) * step` up to `taps`.
fn pool_run(line: Line, core: Lanes, taps: u32, step: u32) -> array<Lanes, RUN> {
    var run: array<Lanes, RUN>;
    run[RUN - 1u] = core;
    for (var back = 1u; back < RUN; back++) { // unrolled
        let n = RUN - 1u - back;
        run[n] = merge(fold_step(line, n * step), run[n + 1u]);
    }
    var prefix = fold_step(line, taps);
    for (var n = 1u; n < RUN; n++) { // unrolled
        if n > 1u {
            prefix = merge(prefix, fold_step(line, taps + (n - 1u) * step));
        }
        run[n] = merge(run[n], prefix);
    }
    return run;
}
