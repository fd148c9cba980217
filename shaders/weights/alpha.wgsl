// A texel's colours weigh as much as its alpha, and the alpha itself weighs 1.

fn weight_at(at: vec4<u32>) -> f32 {
    let alpha = input_decode(element_of(texel_at(at.xyz), 3u));
    return select(alpha, 1.0, (at.w + params.input.origin.w) % 4u == 3u);
}
