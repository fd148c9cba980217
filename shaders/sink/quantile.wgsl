// What `order/quantile.wgsl` has picked. It is a tap bit for bit, if nothing is added and nothing converted.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return all(acc == EMPTY);
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    let is_settled = acc.y == EMPTY.y;
    let bits = select(bitcast<u32>(acc.x), bits_of_rank(acc.x), is_settled);
    let rest = bitcast<f32>(select(acc.y, 0, is_settled));
    var outcome = Outcome(bits, 0u, rest < 0.0);
    if CONVERTS || INPUT_IS_FLOAT {
        let value = input_decode(bits);
        outcome = rescale(select(value + rest, value, rest == 0.0));
        outcome.bits = select(outcome.bits, bits, !CONVERTS & (rest == 0.0));
    }
    outcome.bits = select(outcome.bits, output_zero(), counts_nothing(acc, at));
    return outcome;
}
