// Gives the caller's tensor a clamped element, or the nodata value, and its index.

fn rescale(value: f32) -> u32 {
    return output_encode(select(value * params.scale, value, INPUT_IS_FLOAT & OUTPUT_IS_FLOAT));
}

fn finish(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    var words = result(acc, at);
    if CLAMPED {
        // Rounding keeps order, so clamping to rounded bounds equals rounding the clamped value.
        let clamped = output_from_rank(clamp(output_rank(words.x), params.clamp.x, params.clamp.y));
        words.x = select(clamped, words.x, output_is_nan(words.x));
    }
    if NODATA {
        words.x = select(words.x, params.output_nodata, counts_nothing(acc, at));
    }
    return words;
}
