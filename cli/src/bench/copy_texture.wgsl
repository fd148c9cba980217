// A pyramid's floor: one texel loaded and stored a thread. Needs `Destination`.

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var destination: Destination;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(destination, id.xy, textureLoad(source, id.xy, 0));
}
