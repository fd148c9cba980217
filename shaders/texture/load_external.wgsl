// Loads from a video's frame, whose colours the browser converts.

@group(0) @binding(INPUT_TEXTURE_BINDING) var input_texture: texture_external;

fn load_texel(at: vec3<u32>, number: u32) -> vec4<scalar> {
    return textureLoad(input_texture, at.xy);
}
