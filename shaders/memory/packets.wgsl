// A binding's array is of packets of 1, 2 or 4 words. These give every size of packet one form.

fn widen_1(packet: u32) -> vec4<u32> {
    return vec4(packet);
}

fn widen_2(packet: vec2<u32>) -> vec4<u32> {
    return packet.xyxy;
}

fn widen_4(packet: vec4<u32>) -> vec4<u32> {
    return packet;
}

fn narrow_1(words: vec4<u32>) -> u32 {
    return words.x;
}

fn narrow_2(words: vec4<u32>) -> vec2<u32> {
    return words.xy;
}

fn narrow_4(words: vec4<u32>) -> vec4<u32> {
    return words;
}
