// Stands in where the input has no weights.

fn weight_at(at: vec4<u32>) -> f32 {
    return 1.0;
}
