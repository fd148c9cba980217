// Backward: an element adds up its part of the gradient of every window that chose it.
// If NaNs are ignored, the forward input comes through the `mask` port.

alias Acc = f32;

fn blank() -> Acc {
    return 0.0;
}

fn offer(bits: u32, aux: u32, output: vec4<u32>) -> Acc {
    let gradient = input_term(bits, 0u);
    let divisor = divisor_at(output, bitcast<f32>(aux)).real;
    return select(gradient, gradient / select(divisor, sqrt(divisor), SQUARES), DIVIDES);
}

fn receive(total: Acc, offered: Acc, chosen: bool) -> Acc {
    return select(total, total + offered, chosen);
}

fn finish(total: Acc, at: vec4<u32>) -> vec2<u32> {
    // A lane past the edge isn't stored, and mustn't be read.
    let forward = mask_bits(read_mask(min(at, params.written - 1u))[0], 0u);
    return vec2(select(output_encode(total), 0u, IGNORE_NAN & mask_is_nan(forward)), 0u);
}
