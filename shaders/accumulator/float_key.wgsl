// max and min of floats in the usual case: no positions, NaN propagates, and no window is empty.
// A key is the value's own bits in an order that unsigned integers keep, which takes half the
// arithmetic of a rank. A 16-bit key is in the upper half, above bits that mean nothing.

alias Acc = u32;

const KEY_SHIFT = 32u - countOneBits(INPUT_SIGN | INPUT_NAN);
// Moves the losing infinity out to EMPTY. The NaNs beyond it wrap around to join the winning ones.
const NAN_ROOM = (INPUT_NAN - INPUT_INFINITY) << KEY_SHIFT;
const KEY_OFFSET = select(~NAN_ROOM + 1u, NAN_ROOM, LOWEST_WINS);
const EMPTY = select(0u, 0xffffffffu, LOWEST_WINS);
const STOWED_SHIFT = KEY_SHIFT;
const HAS_BLANK = true;

fn blank() -> u32 {
    return INPUT_INFINITY | select(INPUT_SIGN, 0u, LOWEST_WINS);
}

// All ones if the top bit is set, and otherwise 0.
fn top_bit(word: u32) -> u32 {
    return bitcast<u32>(bitcast<i32>(word) >> 31u);
}

// Flips the sign of every element in the word, and the magnitudes of the negative ones.
fn lift(word: u32, slot: u32, position: u32) -> Acc {
    if INPUT_BITS == 16u {
        let ordered = word ^ ((((word >> 15u) & 0x10001u) * 0x7fffu) + 0x80008000u);
        return (ordered << (16u - 16u * slot)) + KEY_OFFSET;
    } else {
        return (word ^ (top_bit(word) | 0x80000000u)) + KEY_OFFSET;
    }
}

fn bits_of_key(key: Acc) -> u32 {
    let reversed = KEY_OFFSET - 1u - key;
    return ~(reversed ^ (top_bit(reversed) | 0x80000000u)) >> KEY_SHIFT;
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
