// Loads from a texture with one layer.

@group(0) @binding(INPUT_TEXTURE_BINDING) var input_texture: texture_2d<scalar>;

fn load_texel(at: vec3<u32>, number: u32) -> vec4<scalar> {
    return textureLoad(input_texture, at.xy, 0);
}
