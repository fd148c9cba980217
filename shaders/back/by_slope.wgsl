// A norm's gradient goes to each tap as (|tap| / norm)^(p - 1), with the tap's sign. The norm comes
// through the `input_aux` port, and the forward input through `mask`.

fn portion(offered: Acc, aux: u32, at: vec4<u32>) -> Acc {
    // A lane past the edge isn't stored, and mustn't be read.
    let tap = bitcast<u32>(mask_term(read_mask(min(at, params.written - 1u))[0], 0u));
    let norm = aux & 0x7fffffffu;
    // WGSL promises nothing of a division by more than 2^126, so then both lose 2 from their exponents.
    let lowered = select(0u, 2u << 23u, norm > 252u << 23u);
    let ratio = bitcast<f32>(excess(tap & 0x7fffffffu, lowered)) / bitcast<f32>(norm - lowered);
    var slope = ratio;
    if !SQUARES {
        slope = select(select(0.0, pow(ratio, params.power - 1.0), ratio > 0.0), 1.0, params.power == 1.0);
    }
    let size = select(bitcast<u32>(slope) | (tap & 0x80000000u), 0u, ((tap << 1u) == 0u) | (norm == 0u));
    return offered * bitcast<f32>(select(size, 0x7fffffffu, norm >= 0x7f800000u));
}
