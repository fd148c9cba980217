// Packs one mip level of a texture into rows of a buffer, in a format that no kernel can write. A thread
// makes a word, and a workgroup the 256 bytes that a row is a multiple of.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   src/shader/: FLOAT NORMALISED SHARED_EXPONENT SHIFTS SIGNED TEXEL_BITS WIDTHS
//   texture/: load_texel

@group(0) @binding(1) var<storage, read_write> packed: array<u32>;

const ONES = (vec4(1u) << WIDTHS) - 1u;

fn whole_codes(texel: vec4<f32>) -> vec4<u32> {
    let highest = vec4<f32>(ONES >> vec4(u32(SIGNED)));
    let steps = select(texel, texel * highest, NORMALISED);
    return bitcast<vec4<u32>>(vec4<i32>(round(clamp(steps, select(vec4(0.0), -1.0 - highest, SIGNED), highest)))) & ONES;
}

// The floats of 11 and 10 bits are halves with no sign, and a shorter fraction.
fn float_codes(texel: vec4<f32>) -> vec4<u32> {
    var halves = vec4(0u);
    for (var channel = 0u; channel < 4u; channel++) { // unrolled
        halves[channel] = pack2x16float(vec2(texel[channel], 0.0)) & 0xffffu;
    }
    let dropped = 15u - min(WIDTHS, vec4(15u));
    return min((halves + (vec4(1u) << dropped) / 2u) >> dropped, ONES);
}

fn shared_exponent_codes(texel: vec4<f32>) -> vec4<u32> {
    let colour = clamp(texel.rgb, vec3(0.0), vec3(65408.0));
    // The exponent is that of the largest channel, once it has been rounded.
    let exponent = max(bitcast<u32>(max(colour.r, max(colour.g, colour.b)) * 0x1.004p0f) >> 23u, 111u) - 111u;
    return min(vec4(vec3<u32>(round(colour * bitcast<f32>((151u - exponent) << 23u))), exponent), ONES);
}

fn codes_of(texel: vec4<f32>) -> vec4<u32> {
    if FLOAT {
        return float_codes(texel);
    } else if SHARED_EXPONENT {
        return shared_exponent_codes(texel);
    } else {
        return whole_codes(texel);
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    var word = 0u;
    for (var texel = 0u; texel < max(32u / TEXEL_BITS, 1u); texel++) { // unrolled
        let x = id.x * 32u / TEXEL_BITS + texel;
        let at = vec3(min(x, textureDimensions(input_texture).x - 1u), id.yz);
        let places = x * TEXEL_BITS + SHIFTS;
        let fields = select(vec4(0u), codes_of(vec4<f32>(load_texel(at, 0u))) << (places % 32u), places / 32u == vec4(id.x));
        word |= fields.x | fields.y | fields.z | fields.w;
    }
    packed[(id.z * groups.y + id.y) * groups.x * 64u + id.x] = word;
}
