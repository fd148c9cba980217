// A binding's array is of blocks of 1, 2 or 4 words. These give every size of block one form.

fn widen_1(block: u32) -> vec4<u32> {
    return vec4(block);
}

fn widen_2(block: vec2<u32>) -> vec4<u32> {
    return block.xyxy;
}

fn widen_4(block: vec4<u32>) -> vec4<u32> {
    return block;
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
