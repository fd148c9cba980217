// A deviation, or its square unless it is a ROOT. It has its own count for `minCount`.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.w < max(params.least_count, 1u);
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    let free = excess(acc.w, params.ddof);
    let correction = select(sqrt(f32(acc.w) / f32(max(free, 1u))), 1.0, free == acc.w);
    let deviation = bitcast<f32>(acc.z) * correction * SPREAD_UNIT;
    var outcome = rescale(select(deviation * deviation * params.input_step, deviation, ROOT));
    let is_undefined = (free == 0u) | (acc.z >= 0x7f800000u) | counts_nothing(acc, at);
    outcome.bits = select(outcome.bits, select(output_zero(), OUTPUT_NAN, OUTPUT_IS_FLOAT), is_undefined);
    return outcome;
}
