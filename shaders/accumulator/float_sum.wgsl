// avg, sum, l2 and rms: a sum of values or squares in f32, and a tally of the taps that aren't NaN.

// (sum, tally)
alias Acc = vec2<f32>;

const EMPTY = Acc(0.0, 0.0);
const HAS_BLANK = true;

fn blank() -> u32 {
    return select(input_zero(), INPUT_NAN, IGNORE_NAN);
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    var value = input_term(word, slot);
    var tally = 1.0;
    if IGNORE_NAN {
        let bits = input_bits(word, slot);
        value = input_term(select(bits, 0u, input_is_nan(bits)), 0u);
        tally = f32(!input_is_nan(bits));
    }
    return Acc(select(value, value * value, SQUARES), tally);
}

fn combine(a: Acc, b: Acc) -> Acc {
    return a + b;
}
