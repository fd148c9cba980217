// max and min of floats in the usual case: no positions, NaN propagates, and no window is empty.
// The key is the value's own bits, reordered, which takes half the arithmetic of a rank.
// Needs LOWEST_WINS. Provides `Acc`, EMPTY, `lift`, `combine` and `bits_of_key`.

// (key, unused)
alias Acc = vec2<i32>;

const KEY_SHIFT = 32u - countOneBits(INPUT_SIGN | INPUT_NAN);
const KEY_FLIP = select(0u, 0x80000000u, LOWEST_WINS);
// Moves the losing infinity down to EMPTY. The NaNs beyond it wrap around to join the others on top.
const KEY_OFFSET = i32(0x7fffffffu - (INPUT_INFINITY << KEY_SHIFT));
const EMPTY = Acc(-0x7fffffff - 1, 0);

// Sign and magnitude to two's complement, and back.
fn reorder(word: i32) -> i32 {
    return word ^ ((word >> 31u) & 0x7fffffff);
}

fn lift(bits: u32, at: vec4<u32>) -> Acc {
    return Acc(reorder(bitcast<i32>((bits << KEY_SHIFT) ^ KEY_FLIP)) - KEY_OFFSET, 0);
}

fn bits_of_key(key: i32) -> u32 {
    return (bitcast<u32>(reorder(key + KEY_OFFSET)) ^ KEY_FLIP) >> KEY_SHIFT;
}

fn combine(a: Acc, b: Acc) -> Acc {
    return Acc(max(a.x, b.x), 0);
}
