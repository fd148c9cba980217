// Integer avg and sum: the exact sum of the taps' distances from the zero point. Unless it is WIDE,
// it fits in the low word. PLAIN integers are unsigned and count from 0, so they are their own distances.

// (low word, high word) in two's complement
alias Acc = vec2<u32>;

const EMPTY = Acc(0u, 0u);
const HAS_BLANK = true;

fn blank() -> u32 {
    return select(input_zero(), 0u, PLAIN);
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    if PLAIN {
        return Acc(input_bits(word, slot), 0u);
    } else {
        let steps = input_rank(input_bits(word, slot)) - params.input.zero_point;
        return bitcast<Acc>(vec2(steps, steps >> 31u));
    }
}

fn combine(a: Acc, b: Acc) -> Acc {
    if WIDE {
        let low = a.x + b.x;
        return Acc(low, a.y + b.y + u32(low < a.x));
    } else {
        return a + b;
    }
}
