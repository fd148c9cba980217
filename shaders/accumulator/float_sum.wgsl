// avg, sum, l2 and rms: a sum of values or squares in f32, and a tally of the taps that aren't missing.

// (sum, tally)
alias Acc = vec2<f32>;

const EMPTY = Acc(0.0, 0.0);
const HAS_BLANK = true;

fn blank() -> u32 {
    return blank_term();
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    var value = input_term(word, slot);
    var tally = 1.0;
    if IGNORE_NAN || NODATA {
        let bits = input_bits(word, slot);
        value = input_term(select(bits, input_zero(), is_missing(bits)), 0u);
        tally = f32(!is_missing(bits));
    }
    return Acc(select(value, value * value, SQUARES), tally);
}

fn combine(a: Acc, b: Acc) -> Acc {
    return a + b;
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return acc * factor;
}
