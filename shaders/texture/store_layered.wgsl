// Stores to one mip level of an array texture, whose layers are the batch.

fn store_role(at: vec2<u32>, texel: vec4<f32>) {
    textureStore(binding, at + params.output.origin.xy, batch + params.output.origin.z, texel);
}
