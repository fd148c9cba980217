// Reads the channels of neighbouring texels: all four, or just one. Only 8-bit formats are read as
// integers, because the device has already widened the rest, and decoded sRGB.

@group(0) @binding(INPUT_TEXTURE_BINDING) var input_texture: texture_2d<f32>;

fn texel_at(at: vec2<u32>) -> vec4<f32> {
    // Taps in the padding are read from the edge, and masked afterwards.
    return textureLoad(input_texture, min(at, params.walk.size.xy - 1u) + params.input.origin.xy, 0);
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
    return element_of(texel_at(at.xy), (at.w + params.input.origin.w) % TEXEL_CHANNELS);
}

fn read_input(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    let channels = min(CHANNELS, INPUT_LANES);
    let first_channel = select(0u, (at.w + params.input.origin.w) % TEXEL_CHANNELS, channels == 1u);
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
