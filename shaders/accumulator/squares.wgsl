// l2 and rms of types whose squares can leave the range of f32. The squares are added up twice: scaled
// down, so that the largest don't overflow, and scaled up, so that small ones don't vanish.
// Scaling is done on the exponent's bits, where a compiler can't move it past the squaring.

// (the sum scaled down, the sum scaled up)
alias Acc = vec2<f32>;

// The powers of two by which values are scaled.
const SCALE_DOWN = 64u;
const SCALE_UP = 37u;
// From a root of 2^25, whatever vanished from the sum that is scaled down is too small to matter,
// even over 2^31 taps. Below it, the sum that is scaled up can't overflow.
const CHANGEOVER = 25u;
const EMPTY = Acc(0.0, 0.0);
const HAS_BLANK = true;

fn blank() -> u32 {
    return 0u;
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    let magnitude = bitcast<u32>(input_term(word, slot)) & 0x7fffffffu;
    let down = select(excess(magnitude, SCALE_DOWN << 23u), magnitude, magnitude >= 0x7f800000u);
    let up = min(magnitude, (127u + CHANGEOVER + 1u) << 23u) + (SCALE_UP << 23u);
    let scaled = bitcast<Acc>(vec2(down, up));
    return scaled * scaled;
}

fn combine(a: Acc, b: Acc) -> Acc {
    return a + b;
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return acc * factor;
}
