// How much of a tap lies in the area window that the thread is walking. The products wrap around, and their
// difference is small enough to be right all the same.

fn share_at(at: vec4<u32>) -> f32 {
    let area = params.area;
    let after_start = area.lead + at * area.element - walked_output * area.window;
    let begins_before = bitcast<vec4<i32>>(after_start) < vec4(0);
    let inside = select(min(area.element, area.window - after_start), min(area.element + after_start, area.window), begins_before);
    let shares = select(vec4<f32>(inside) / vec4<f32>(max(area.element, vec4(1u))), vec4(1.0), inside == area.element);
    return shares.x * shares.y * shares.z;
}
