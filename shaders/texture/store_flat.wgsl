// Stores to one mip level of a texture with one layer.

fn store_role(at: vec3<u32>, texel: Stored) {
    textureStore(binding, at.xy + params.output.origin.xy, texel);
}
