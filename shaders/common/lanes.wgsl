// Combines accumulators LANES at a time.

alias Lanes = array<Acc, LANES>;

fn no_taps() -> Lanes {
    var accs: Lanes;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        accs[lane] = EMPTY;
    }
    return accs;
}

fn merge(a: Lanes, b: Lanes) -> Lanes {
    var accs: Lanes;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        accs[lane] = combine(a[lane], b[lane]);
    }
    return accs;
}
