// max and min of integers in the usual case: no positions, and no window is empty.
// A key counts up from the type's lowest value.

alias Acc = u32;

const KEY_FLIP = INPUT_SIGN;
const EMPTY = select(0u, INPUT_RANGE, LOWEST_WINS);
const STOWED_SHIFT = 0u;
const HAS_BLANK = true;

fn blank() -> u32 {
    return bits_of_key(EMPTY);
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    return input_bits(word ^ (KEY_FLIP * (0xffffffffu / INPUT_ONES)), slot);
}

fn bits_of_key(key: Acc) -> u32 {
    return key ^ KEY_FLIP;
}

fn combine(a: Acc, b: Acc) -> Acc {
    if LOWEST_WINS {
        return min(a, b);
    } else {
        return max(a, b);
    }
}

fn stow(acc: Acc) -> vec2<u32> {
    return vec2(acc, 0u);
}

fn unstow(cells: vec2<u32>) -> Acc {
    return cells.x;
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return acc;
}
