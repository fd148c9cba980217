// Writes the channels of one texel, or neighbouring texels of one channel. The values have been
// rounded already, so it doesn't matter which way the device would.
// Needs `OutputTexture`, ENCODES_SRGB, STORES_HALVES and OUTPUT_LANES. Provides `write_output`.

@group(0) @binding(OUTPUT_TEXTURE_BINDING) var output_texture: OutputTexture;

fn to_srgb(light: vec4<f32>) -> vec4<f32> {
    let color = saturate(light.rgb);
    let encoded = select(1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, 12.92 * color, color <= vec3(0.0031308));
    return round(vec4(encoded, light.a) * 255.0) / 255.0;
}

// When SwiftShader stores an infinite or NaN half, it writes a NaN and spills bits into the next
// channel. Packing one gives that away. It gets the right bits from the finite number that they
// would stand for if their exponent were an ordinary one.
fn storable_half(value: f32, half_bits: u32) -> f32 {
    let spills = pack2x16float(vec2(value, 0.0)) > 0xffffu;
    let finite = (((half_bits & 0x7fffu) << 13u) + (112u << 23u)) | ((half_bits & 0x8000u) << 16u);
    return select(value, bitcast<f32>(finite), spills);
}

fn write_output(at: vec4<u32>, cells: vec4<u32>, inside: vec4<bool>) {
    var values = vec4(0.0);
    for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
        let value = output_decode(cells[lane]);
        values[lane] = select(value / 255.0, value, OUTPUT_IS_FLOAT);
        if STORES_HALVES {
            values[lane] = storable_half(value, cells[lane]);
        }
    }
    if ENCODES_SRGB {
        values = to_srgb(values);
    }
    let first = at.xy + params.output.origin.xy;
    if CHANNELS > 1u {
        if inside.x {
            textureStore(output_texture, first, values);
        }
    } else {
        for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
            if inside[lane] {
                textureStore(output_texture, first + vec2(lane, 0u), vec4(values[lane]));
            }
        }
    }
}
