// Gives the caller's tensor a clamped element, or the nodata value, and its index.

struct Outcome {
    bits: u32,
    index: u32,
    // Whether the element is above the number that it was rounded from.
    rounded_up: bool,
}

fn rescale(value: f32) -> Outcome {
    let steps = select(value * params.scale, value, INPUT_IS_FLOAT & OUTPUT_IS_FLOAT);
    let bits = output_encode(steps);
    if AVOIDS_NODATA {
        return Outcome(bits, 0u, steps < output_decode(bits));
    } else {
        return Outcome(bits, 0u, false);
    }
}

fn finish(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    let outcome = result(acc, at);
    var bits = outcome.bits;
    if CLAMPED {
        // Rounding keeps order, so clamping to rounded bounds equals rounding the clamped value.
        let clamped = output_from_rank(clamp(output_rank(bits), params.clamp.x, params.clamp.y));
        bits = select(clamped, bits, output_is_nan(bits));
    }
    if AVOIDS_NODATA {
        let beside = select(params.beside_nodata.y, params.beside_nodata.x, outcome.rounded_up);
        bits = select(bits, beside, ((bits ^ params.output_nodata) & params.output_compared) == 0u);
    }
    if NODATA {
        bits = select(bits, params.output_nodata, counts_nothing(acc, at));
    }
    if NEEDS_COUNT {
        // A lane past the edge isn't stored, and mustn't be read.
        let count = read_mask(min(at, params.whole.outputs - 1u) + vec4(0u, 0u, params.count_layer, 0u))[0];
        bits = select(bits, params.output_nodata, count < params.least_count);
    }
    return vec2(bits, outcome.index);
}
