// The p-th root of a sum of powers.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.y == 0.0;
}

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    let root = select(1.0, pow(acc.y, 1.0 / params.power), acc.y > 1.0);
    var bits = rescale(acc.x * root);
    if IGNORE_NAN {
        bits = select(bits, OUTPUT_NAN, (acc.y == 0.0) & !is_empty(at));
    }
    return vec2(bits, 0u);
}
