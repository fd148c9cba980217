// The element that a winning key stands for, bit for bit unless it changes type or scale.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return false;
}

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    var bits = bits_of_key(acc);
    if CONVERTS {
        bits = rescale(input_decode(bits));
    }
    return vec2(bits, 0u);
}
