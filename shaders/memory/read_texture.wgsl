// Reads the channels of one texel, or one channel of neighbouring texels. Only 8-bit formats are
// read as integers: the device has already widened the rest, and decoded sRGB.
// Needs TEXEL_CHANNELS and INPUT_LANES. Provides `read_input`.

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

fn read_input(at: vec4<u32>) -> vec4<u32> {
    var values = vec4(0.0);
    if CHANNELS > 1u {
        values = texel_at(at.xy);
    } else {
        let channel = (at.w + params.input.origin.w) % TEXEL_CHANNELS;
        for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
            values[lane] = channel_of(texel_at(at.xy + vec2(lane, 0u)), channel);
        }
    }
    let steps = round(values * 255.0);
    let integers = vec4(to_integer(steps.x), to_integer(steps.y), to_integer(steps.z), to_integer(steps.w));
    return select(bitcast<vec4<u32>>(integers), bitcast<vec4<u32>>(values), INPUT_IS_FLOAT);
}
