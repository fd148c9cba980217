// Loads and combines LANES accumulators at a time.
// Needs BLOCKED, a source and an accumulator. Provides `load`, `no_taps`, `merge` and `fold_line`.

// Loops test at the bottom, here and in the traversals: a software driver runs the body of a
// `for` loop once more, masked, to find that it has ended.

// A long sum adds up blocks of this many terms, and blocks of blocks, so
// that its rounding error grows slowly.
const BLOCK = 32u;

// The elements from number `first` of the row at `corner`. Those not below `end` are empty.
fn load(corner: vec4<u32>, first: i32, end: vec4<u32>) -> Lanes {
    let start = corner + element(first);
    let values = read_input(start);
    let aux = read_input_aux(start);
    var accs: Lanes;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        let at = corner + element(first + i32(lane));
        accs[lane] = select(EMPTY, accumulator(vec2(values[lane], aux[lane]), at), all(at < end));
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

fn fold_block(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    let size = params.walk.size;
    var total = no_taps();
    var tap = 0u;
    loop {
        total = merge(total, load(first + tap * step, 0, size));
        tap++;
        if tap >= count { break; }
    }
    return total;
}

fn fold_blocks(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    var total = no_taps();
    var start = 0u;
    loop {
        let end = min(start + BLOCK * BLOCK, count);
        var blocks = no_taps();
        loop {
            blocks = merge(blocks, fold_block(first + start * step, step, min(end - start, BLOCK)));
            start += BLOCK;
            if start >= end { break; }
        }
        total = merge(total, blocks);
        if start >= count { break; }
    }
    return total;
}

// Combines `count` taps, `step` apart. There must be at least one.
fn fold_line(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    if BLOCKED {
        return fold_blocks(first, step, count);
    } else {
        return fold_block(first, step, count);
    }
}
