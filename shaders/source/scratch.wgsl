// Taps are the accumulators that an earlier pass left. Provides `accumulator`.

fn accumulator(words: vec2<u32>, at: vec4<u32>) -> Acc {
    return bitcast<Acc>(words);
}
