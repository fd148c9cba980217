// Weights are a tensor of bytes or floats. Its stride is 0 along an axis that shares them.

fn weight_at(at: vec4<u32>) -> f32 {
    anchor_weights(at);
    let bits = read_weights(at)[0];
    return select(bitcast<f32>(bits), f32(bits), WEIGHTS_BITS == 8u);
}
