// max and min in every case: the highest rank, and the lowest position that has it. A minimum
// flips the ranks' bits, which reverses their order. Negating them would too, but with FXC's optimiser
// two negated ranks compare the wrong way round.

// (rank, position)
alias Acc = vec2<i32>;

const RANK_FLIP = select(0i, -1i, LOWEST_WINS);
const EMPTY = Acc(-0x7fffffff, 0);
// A NaN beats every number, or when ignored nothing but an empty window.
const NAN_RANK = select(0x7ffffffei, EMPTY.x + 1, IGNORE_NAN);
// Every element can win, so none can stand for a tap that isn't there.
const HAS_BLANK = false;

fn blank() -> u32 {
    return 0u;
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    let bits = input_bits(word, slot);
    let rank = select(input_rank(bits) ^ RANK_FLIP, NAN_RANK, input_is_nan(bits));
    return Acc(rank, select(0, bitcast<i32>(position), POSITIONS));
}

// Commutative, so that ties don't depend on the order in which a traversal meets the taps.
fn combine(a: Acc, b: Acc) -> Acc {
    if POSITIONS {
        return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)));
    } else {
        return max(a, b);
    }
}
