// How many taps aren't missing, or their weight, for an accumulator that has no room for that. It is left in scratch.

alias Acc = vec2<u32>;

const EMPTY = Acc(0u, 0u);
const HAS_BLANK = NODATA || IGNORE_NAN;

fn blank() -> u32 {
    return blank_term();
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    return Acc(u32(!is_missing(input_bits(word, slot))), 0u);
}

fn combine(a: Acc, b: Acc) -> Acc {
    return a + b;
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return acc * u32(factor);
}
