// Reads the channels of neighbouring texels: all of them, or just one. Only 8-bit formats are read as
// integers, because the device has already widened the rest, and decoded sRGB.

const TENSOR_CHANNELS = select(TEXEL_CHANNELS, 2u, READS_RANGE);

fn texel_at(at: vec2<u32>) -> vec4<f32> {
    // Taps in the padding are read from the edge, and masked afterwards.
    let texel = load_texel(min(at, params.walk.size.xy - 1u));
    if READS_RANGE {
        return vec4(-texel.x, select(texel.y, texel.x, TEXEL_CHANNELS == 1u), 0.0, 0.0);
    } else {
        return texel;
    }
}

// FXC indexes a vector with a dot product, which would take a NaN from any other channel.
fn channel_of(texel: vec4<f32>, channel: u32) -> f32 {
    let pair = select(texel.xy, texel.zw, channel >= 2u);
    return select(pair.x, pair.y, channel % 2u == 1u);
}

fn element_of(texel: vec4<f32>, channel: u32) -> u32 {
    let value = channel_of(texel, channel);
    return select(u32(to_integer(round(value * 255.0))), bitcast<u32>(value), INPUT_IS_FLOAT);
}

fn read_element(at: vec4<u32>) -> u32 {
    return element_of(texel_at(at.xy), (at.w + params.input.origin.w) % TENSOR_CHANNELS);
}

fn read_input(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    let channels = min(CHANNELS, INPUT_LANES);
    let first_channel = select(0u, (at.w + params.input.origin.w) % TENSOR_CHANNELS, channels == 1u);
    var words: array<u32, INPUT_WORDS>;
    for (var pixel = 0u; pixel < INPUT_LANES / channels; pixel++) { // unrolled
        let texel = texel_at(at.xy + vec2(pixel, 0u));
        for (var channel = 0u; channel < channels; channel++) { // unrolled
            let lane = pixel * channels + channel;
            words[lane / INPUT_PER_WORD] |= element_of(texel, first_channel + channel) << (lane % INPUT_PER_WORD * INPUT_BITS);
        }
    }
    return words;
}
