// The winning float, bit for bit unless it changes type. Needs CONVERTS. Provides `result`.

fn result(acc: Acc, at: vec4<u32>) -> vec2<u32> {
    var bits = bits_of_key(acc.x);
    if CONVERTS {
        bits = rescale(input_decode(bits));
    }
    return vec2(bits, 0u);
}
