// Taps are elements of the caller's tensor. Needs `lift`. Provides `accumulator`.

fn accumulator(words: vec2<u32>, at: vec4<u32>) -> Acc {
    return lift(words.x, at);
}
