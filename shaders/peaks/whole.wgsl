// A peak's position is that of its element.

fn is_in_piece(place: vec4<u32>) -> bool {
    return true;
}

fn offset_of(place: vec4<u32>, key: Key) -> vec3<f32> {
    return vec3(0.0);
}
