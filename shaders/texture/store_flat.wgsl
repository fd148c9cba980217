// Stores to one mip level of a texture with one layer.

fn store_role(at: vec2<u32>, texel: vec4<f32>) {
    textureStore(binding, at + params.output.origin.xy, texel);
}
