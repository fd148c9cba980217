// The bits of a window's only tap, which a difference takes another element from.

alias Acc = vec2<u32>;

const EMPTY = Acc(0u, 0u);
const HAS_BLANK = true;

fn blank() -> u32 {
    return 0u;
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    return Acc(input_bits(word, slot), 0u);
}

fn combine(a: Acc, b: Acc) -> Acc {
    return a | b;
}
