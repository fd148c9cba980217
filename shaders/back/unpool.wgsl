// Unpool: an element keeps the bits of the last value whose index names it, or a real zero.

alias Acc = u32;

fn blank() -> Acc {
    return output_zero();
}

fn offer(bits: u32, aux: u32, output: vec4<u32>) -> Acc {
    return bits;
}

fn receive(kept: Acc, offered: Acc, chosen: bool) -> Acc {
    return select(kept, offered, chosen);
}

fn finish(kept: Acc, at: vec4<u32>) -> vec2<u32> {
    return vec2(kept, 0u);
}
