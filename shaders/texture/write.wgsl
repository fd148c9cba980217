// Writes neighbouring texels of CHANNELS each. The values have been rounded already, so it doesn't
// matter which way the device would.

fn to_srgb(light: vec4<f32>) -> vec4<f32> {
    let color = saturate(light.rgb);
    let encoded = select(1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, 12.92 * color, color <= vec3(0.0031308));
    return round(vec4(encoded, light.a) * 255.0) / 255.0;
}

fn from_srgb(texel: vec4<f32>) -> vec4<f32> {
    return vec4(select(pow((texel.rgb + 0.055) / 1.055, vec3(2.4)), texel.rgb / 12.92, texel.rgb <= vec3(0.04045)), saturate(texel.a));
}

// When SwiftShader stores an infinite or NaN half, it writes a NaN and spills bits into the next
// channel. Packing one gives that away. It gets the right bits from the finite number that they
// would stand for if their exponent were an ordinary one.
fn storable_half(value: f32, half_bits: u32) -> f32 {
    let spills = pack2x16float(vec2(value, 0.0)) > 0xffffu;
    let finite = (((half_bits & 0x7fffu) << 13u) + (112u << 23u)) | ((half_bits & 0x8000u) << 16u);
    return select(value, bitcast<f32>(finite), spills);
}

fn bits_in(words: array<u32, OUTPUT_WORDS>, lane: u32) -> u32 {
    return output_bits(words[lane / OUTPUT_PER_WORD], lane % OUTPUT_PER_WORD);
}

// What to store for one pixel of these lanes, in a format of integers.
fn integers_of(words: array<u32, OUTPUT_WORDS>, pixel: u32) -> vec4<u32> {
    var values = vec4(0u, 0u, 0u, 1u);
    for (var channel = 0u; channel < CHANNELS; channel++) { // unrolled
        values[channel] = (bits_in(words, pixel * CHANNELS + channel) ^ OUTPUT_SIGN) - OUTPUT_SIGN;
    }
    return values;
}

// The same in any other format.
fn reals_of(words: array<u32, OUTPUT_WORDS>, pixel: u32) -> vec4<f32> {
    var values = vec4(0.0, 0.0, 0.0, 1.0);
    for (var channel = 0u; channel < CHANNELS; channel++) { // unrolled
        let bits = bits_in(words, pixel * CHANNELS + channel);
        let value = output_decode(bits);
        if HAS_PAINTED_RANGE {
            let share = saturate((value - params.painted.x) * params.painted.y);
            values[channel] = select(share, round(share * 255.0) / 255.0, STORES_BYTES);
        } else if STORES_HALVES {
            values[channel] = storable_half(value, bits);
        } else {
            values[channel] = select(value / 255.0, value, OUTPUT_IS_FLOAT);
        }
    }
    if PAINTS_GREY {
        values = values.xxxw;
    } else if PAINTS_ALPHA {
        values = values.yyyx;
    } else if WRITES_RANGE {
        values.x = -values.x;
    }
    if ENCODES_SRGB {
        values = to_srgb(values);
    }
    return values;
}

fn texel_of(words: array<u32, OUTPUT_WORDS>, pixel: u32) -> Stored {
    if STORES_INTEGERS {
        return bitcast<Stored>(integers_of(words, pixel));
    } else {
        return Stored(reals_of(words, pixel));
    }
}

fn write_output(at: vec4<u32>, words: array<u32, OUTPUT_WORDS>, wanted: u32) {
    for (var pixel = 0u; pixel < OUTPUT_LANES / CHANNELS; pixel++) { // unrolled
        if (wanted & (1u << (pixel * CHANNELS))) != 0u {
            store_first(at.xyz + vec3(pixel, 0u, 0u), texel_of(words, pixel));
        }
    }
}
