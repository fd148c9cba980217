// Stands in for `weigh.wgsl` where every tap counts alike.

fn weigh(tap: Acc, at: vec4<u32>) -> Acc {
    return tap;
}
