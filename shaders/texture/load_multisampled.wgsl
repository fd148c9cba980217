// Loads the sample with this number.

@group(0) @binding(INPUT_TEXTURE_BINDING) var input_texture: texture_multisampled_2d<scalar>;

fn load_texel(at: vec3<u32>, number: u32) -> vec4<scalar> {
    return textureLoad(input_texture, at.xy, i32(number));
}
