// The element that a winning key stands for, bit for bit unless it changes type or scale.

fn counts_nothing(acc: Acc, at: vec4<u32>) -> bool {
    return false;
}

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    if CONVERTS {
        return rescale(input_decode(bits_of_key(acc)));
    } else {
        return Outcome(bits_of_key(acc), 0u, false);
    }
}
