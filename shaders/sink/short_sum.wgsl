// An integer sum over its divisor, with halves away from zero. It is exact in f32, because the planner
// has checked that the stored values add up to at most 2^19 in size.

// More than the error of the division and the product, so it moves every half away from zero. It is
// too little to carry any other quotient across a half.
const NUDGE = 1.0 + 0x1p-21f;

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    let divisor = divisor_of(acc, at);
    var stored = acc.x;
    if !PLAIN {
        stored += divisor.low * bitcast<u32>(params.output.zero_point);
    }
    let mean = round(f32(bitcast<i32>(stored)) * (NUDGE / divisor.real));
    return quotient_outcome(output_from_rank(to_integer(mean)), acc, at);
}
