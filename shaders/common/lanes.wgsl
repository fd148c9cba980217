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

// naga gives every alias of an array a SPIR-V type of its own, so these copy where the lengths are equal.

fn as_lanes(taps: Taps) -> Lanes {
    var accs: Lanes;
    for (var lane = 0u; lane < min(LANES, INPUT_LANES); lane++) { // unrolled
        accs[lane] = taps[lane];
    }
    return accs;
}

fn as_results(accs: Lanes) -> Results {
    var results: Results;
    for (var lane = 0u; lane < min(LANES, OUTPUT_LANES); lane++) { // unrolled
        results[lane] = accs[lane];
    }
    return results;
}
