// A float sum over its divisor, and the root of that if it is of squares. Going back through
// an rms that ignores NaNs takes the sum times its tally instead, so that sink MULTIPLIES.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return acc.y == 0.0;
}

// A device's division may put a mean on the wrong side of a half or a whole number. This is on the right side of
// the nearest one, or exactly on it, whenever the sum and the tally are whole numbers.
fn beside_a_half(mean: f32, acc: Acc) -> f32 {
    let whole = floor(mean);
    let part = round(2.0 * (mean - whole)) * 0.5;
    return whole + part + 0.125 * sign(fma(-whole, acc.y, acc.x) - part * acc.y);
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    var mean = select(acc.x, acc.x / divisor_at(at, acc.y).real, DIVIDES);
    if WEIGHTED && TALLIED && !SQUARES && !CONVERTS && !OUTPUT_IS_FLOAT {
        mean = beside_a_half(mean, acc);
    }
    if MULTIPLIES {
        mean = acc.x * acc.y;
    }
    var outcome = rescale(select(mean, sqrt(mean), SQUARES));
    if IGNORE_NAN {
        outcome.bits = select(outcome.bits, OUTPUT_NAN, (acc.y == 0.0) & !is_empty(at));
    }
    return outcome;
}
