// Loads and combines LANES accumulators at a time.
// Needs a source and an accumulator. Provides `load`, `whole_input`, `no_taps` and `merge`.

fn whole_input() -> Span {
    return Span(vec4(0u), params.walk.size);
}

// The elements from number `first` of the row at `corner`. Those outside `bounds` are empty.
fn load(corner: vec4<u32>, first: i32, bounds: Span) -> Lanes {
    let start = corner + element(first);
    let values = read_input(start);
    let aux = read_input_aux(start);
    var accs: Lanes;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        let at = corner + element(first + i32(lane));
        let inside = all(at - bounds.first < bounds.count);
        accs[lane] = select(EMPTY, accumulator(vec2(values[lane], aux[lane]), at), inside);
    }
    return accs;
}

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
