// Draws one mip level of a texture over a render target, which converts it to its own format. The
// instance is the layer, or the slice of a volume.

struct Corner {
    @builtin(position) at: vec4<f32>,
    @location(0) @interpolate(flat, either) slice: u32,
}

@vertex
fn cover(@builtin(vertex_index) number: u32, @builtin(instance_index) slice: u32) -> Corner {
    return Corner(vec4(vec2<f32>(vec2(number & 1u, number >> 1u)) * 4.0 - 1.0, 0.0, 1.0), slice);
}

@fragment
fn paint(corner: Corner) -> @location(0) vec4<scalar> {
    return load_texel(vec3(vec2<u32>(corner.at.xy), corner.slice), 0u);
}
