// Stores to one mip level of a 3D texture.

fn store_role(at: vec3<u32>, texel: Stored) {
    textureStore(binding, at + params.output.origin.xyz, texel);
}
