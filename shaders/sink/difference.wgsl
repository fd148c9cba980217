// An element less the one at its place in the `weights` port, or the REVERSED. That of integers stops at zero.

fn operands(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    anchor_weights(at);
    let pair = vec2(acc.x, read_weights(at)[0]);
    return select(pair, pair.yx, REVERSED);
}

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    let pair = operands(acc, at);
    return is_missing(pair.x) | is_missing(pair.y);
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    let pair = operands(acc, at);
    if INPUT_IS_FLOAT {
        var outcome = rescale(input_decode(pair.x) - input_decode(pair.y));
        let is_nan = input_is_nan(pair.x) | input_is_nan(pair.y);
        outcome.bits = select(outcome.bits, OUTPUT_NAN, OUTPUT_IS_FLOAT & is_nan);
        return outcome;
    } else {
        let steps = excess(pair.x ^ INPUT_SIGN, pair.y ^ INPUT_SIGN);
        // An f32 would round the difference of two words.
        if INPUT_BITS == 32u && !OUTPUT_IS_FLOAT {
            return Outcome(min(steps, ~OUTPUT_SIGN), 0u, false);
        } else {
            return rescale(f32(steps));
        }
    }
}
