// Reads the channels of neighbouring texels: all of them, or just one. The device has already widened
// half floats, and decoded sRGB.

// A channel is an f32, unless both the format and the tensor are of integers.
alias Texel = vec4<Channel>;

fn sample_at(at: vec3<u32>, number: u32) -> Texel {
    let texel = Texel(load_texel(at, number));
    if READS_RANGE {
        return Texel(vec4(-f32(texel.x), f32(select(texel.y, texel.x, TEXEL_CHANNELS == 1u)), 0.0, 0.0));
    } else {
        return texel;
    }
}

fn texel_at(at: vec3<u32>) -> Texel {
    // Taps in the padding are read from the edge, and masked afterwards.
    let inside = min(at, params.walk.size.xyz - 1u);
    let place = vec3(inside.xy, select(batch, inside.z, READS_VOLUME)) + params.input.origin.xyz;
    var texel = sample_at(place, 0u);
    for (var number = 1u; number < SAMPLES; number++) { // unrolled
        if ADDS_SAMPLES {
            texel += sample_at(place, number);
        } else if LOWEST_SAMPLE_WINS {
            texel = min(texel, sample_at(place, number));
        } else {
            texel = max(texel, sample_at(place, number));
        }
    }
    if AVERAGES_SAMPLES {
        texel /= Channel(SAMPLES);
    }
    return texel;
}

// FXC indexes a vector with a dot product, which would take a NaN from any other channel.
fn channel_of(texel: Texel, channel: u32) -> Channel {
    let pair = select(texel.xy, texel.zw, channel >= 2u);
    return select(pair.x, pair.y, channel % 2u == 1u);
}

fn element_of(texel: Texel, channel: u32) -> u32 {
    let value = channel_of(texel, channel);
    if READS_BYTES {
        return u32(to_integer(round(saturate(f32(value)) * 255.0)));
    } else {
        return bitcast<u32>(value) & INPUT_ONES;
    }
}

fn read_element(at: vec4<u32>) -> u32 {
    return element_of(texel_at(at.xyz), (at.w + params.input.origin.w) % TENSOR_CHANNELS);
}

fn read_input(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    let channels = min(CHANNELS, INPUT_LANES);
    let first_channel = select(0u, (at.w + params.input.origin.w) % TENSOR_CHANNELS, channels == 1u);
    var words: array<u32, INPUT_WORDS>;
    for (var pixel = 0u; pixel < INPUT_LANES / channels; pixel++) { // unrolled
        let texel = texel_at(at.xyz + vec3(pixel, 0u, 0u));
        for (var channel = 0u; channel < channels; channel++) { // unrolled
            let lane = pixel * channels + channel;
            words[lane / INPUT_PER_WORD] |= element_of(texel, first_channel + channel) << (lane % INPUT_PER_WORD * INPUT_BITS);
        }
    }
    return words;
}
