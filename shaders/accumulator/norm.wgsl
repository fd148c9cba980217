// lp: the largest magnitude, and the sum of the powers of the taps measured against it, so that
// no power overflows however high p is.

// (peak, sum). The sum is above 0 once a tap has been counted.
alias Acc = vec2<f32>;

const EMPTY = Acc(0.0, 0.0);
const HAS_BLANK = true;

fn blank() -> u32 {
    return blank_term();
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    let magnitude = bitcast<f32>(bitcast<u32>(input_term(word, slot)) & 0x7fffffffu);
    return select(Acc(magnitude, 1.0), EMPTY, is_missing(input_bits(word, slot)));
}

fn combine(a: Acc, b: Acc) -> Acc {
    // Compared as integers, a NaN is the highest peak and so reaches the result.
    let peaks = bitcast<vec2<u32>>(vec2(a.x, b.x));
    let high = select(a, b, peaks.y > peaks.x);
    let low = select(b, a, peaks.y > peaks.x);
    // WGSL promises nothing of a division by more than 2^126, so large peaks both lose 2 from their exponents.
    let lowered = select(0u, 2u << 23u, max(peaks.x, peaks.y) > 252u << 23u);
    let ratio = bitcast<f32>(excess(min(peaks.x, peaks.y), lowered)) / bitcast<f32>(max(peaks.x, peaks.y) - lowered);
    let weight = select(select(0.0, pow(ratio, params.power), ratio > 0.0), 1.0, peaks.x == peaks.y);
    return Acc(high.x, high.y + low.y * weight);
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return Acc(acc.x, acc.y * factor);
}
