// Leaves accumulators for a later pass, so that narrow types round only once. Provides `finish`.

fn finish(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    return bitcast<vec2<u32>>(acc);
}
