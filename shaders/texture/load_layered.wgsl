// Loads from an array texture, with the layer as z.

@group(0) @binding(INPUT_TEXTURE_BINDING) var input_texture: texture_2d_array<scalar>;

fn load_texel(at: vec3<u32>, number: u32) -> vec4<scalar> {
    return textureLoad(input_texture, at.xy, at.z, 0);
}
