// Integer avg and sum: the exact sum of the taps' distances from the zero point. PLAIN integers are
// unsigned and count from 0, so they are their own distances.

// (low word, high word) in two's complement. Unless the sum is WIDE it fits in the low word, and
// under NODATA or when it is WEIGHTED the other is a tally of its terms.
alias Acc = vec2<u32>;

const EMPTY = Acc(0u, 0u);
const HAS_BLANK = true;

fn blank() -> u32 {
    return select(blank_term(), 0u, PLAIN && !NODATA);
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    let bits = input_bits(word, slot);
    var term = Acc(bits, 0u);
    if !PLAIN {
        let steps = input_rank(bits) - params.input.zero_point;
        term = bitcast<Acc>(vec2(steps, steps >> 31u));
    }
    if NODATA || WEIGHTED {
        term = select(Acc(term.x, select(1u, term.y, WIDE)), EMPTY, is_missing(bits));
    }
    return term;
}

fn combine(a: Acc, b: Acc) -> Acc {
    if WIDE {
        let low = a.x + b.x;
        return Acc(low, a.y + b.y + u32(low < a.x));
    } else {
        return a + b;
    }
}

// Its weights are bytes.
fn scaled(acc: Acc, factor: f32) -> Acc {
    let weight = u32(factor);
    return acc * weight + Acc(0u, select(0u, multiply_high(acc.x, weight), WIDE));
}
