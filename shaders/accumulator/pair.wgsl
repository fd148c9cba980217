// An accumulator of two words goes through scratch as it is.

// How far up its word the bits that matter begin. Narrow scratch keeps only those.
const STOWED_SHIFT = 0u;

fn stow(acc: Acc) -> vec2<u32> {
    return bitcast<vec2<u32>>(acc);
}

fn unstow(cells: vec2<u32>) -> Acc {
    return bitcast<Acc>(cells);
}
