// Stands in for `area.wgsl` where a tap is wholly in its window.

fn share_at(at: vec4<u32>) -> f32 {
    return 1.0;
}
