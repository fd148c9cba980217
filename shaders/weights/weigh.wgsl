// A tap counts for its weight times its share of the window. Unless the reduction ADDS_WEIGHTS, any weight is 1.

fn weigh(tap: Acc, at: vec4<u32>) -> Acc {
    let weight = select(weight_at(source_of(at)), 1.0, is_constant(at));
    // Compared as an integer, even a subnormal weight is above zero.
    return select(EMPTY, scaled(tap, select(1.0, weight, ADDS_WEIGHTS) * share_at(at)), bitcast<i32>(weight) > 0);
}
