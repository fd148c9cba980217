// The p-th root of a sum of powers.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.y == 0.0;
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    let root = select(1.0, pow(acc.y, 1.0 / params.power), (acc.y > 0.0) & (acc.y != 1.0));
    var outcome = rescale(acc.x * root);
    if IGNORE_NAN {
        outcome.bits = select(outcome.bits, OUTPUT_NAN, (acc.y == 0.0) & !is_empty(at));
    }
    return outcome;
}
