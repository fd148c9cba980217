// Leaves accumulators for a later pass, so that narrow types round only once.

fn finish(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    return stow(acc) >> vec2(STOWED_SHIFT, 0u);
}
