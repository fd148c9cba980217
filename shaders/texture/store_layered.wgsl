// Stores to one mip level of an array texture, whose layers are the batch.

fn store_role(at: vec3<u32>, texel: Stored) {
    textureStore(binding, at.xy + params.output.origin.xy, batch + params.output.origin.z, texel);
}
