// Loads from a texture with one layer.

@group(0) @binding(INPUT_TEXTURE_BINDING) var input_texture: texture_2d<f32>;

fn load_texel(at: vec2<u32>) -> vec4<f32> {
    return textureLoad(input_texture, at + params.input.origin.xy, 0);
}
