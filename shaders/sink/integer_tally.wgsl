// How many terms an integer sum has under NODATA, or their weight. Those of a WIDE one come through the `mask` port.

fn tally_of(acc: Acc, at: vec4<u32>) -> u32 {
    if WIDE {
        // A lane past the edge isn't stored, and mustn't be read.
        return read_mask(min(at, params.whole.outputs - 1u))[0];
    } else {
        return acc.y;
    }
}

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return tally_of(acc, at) == 0u;
}

fn divisor_of(acc: Acc, at: vec4<u32>) -> Divisor {
    if TALLIED {
        let tally = max(tally_of(acc, at), 1u);
        return Divisor(f32(tally), tally);
    } else {
        return divisor_at(at, 0.0);
    }
}

// A rounded quotient is within half its divisor of the sum, so the low words tell on which side.
fn quotient_outcome(bits: u32, acc: Acc, at: vec4<u32>) -> Outcome {
    if AVOIDS_NODATA {
        let steps = ((bits ^ OUTPUT_SIGN) - OUTPUT_SIGN) - bitcast<u32>(params.output.zero_point);
        return Outcome(bits, 0u, bitcast<i32>(acc.x - steps * divisor_of(acc, at).low) < 0);
    } else {
        return Outcome(bits, 0u, false);
    }
}

fn approximate(acc: Acc) -> f32 {
    // Taking the low word as signed keeps a small negative sum from cancelling in f32.
    let low = f32(i32(acc.x));
    return select(low, f32(i32(acc.y + (acc.x >> 31u))) * 0x1p32f + low, WIDE);
}
