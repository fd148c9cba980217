// max and min in every case: the highest rank, and the lowest position that has it. A minimum
// flips the ranks' bits, which reverses their order. Negating them would too, but with FXC's optimiser
// two negated ranks compare the wrong way round. Medians and modes rank their taps this way too.

// (rank, position)
alias Acc = vec2<i32>;

const RANK_FLIP = select(0i, -1i, LOWEST_WINS);
// It loses even to a tap of the same rank, by its position.
const EMPTY = Acc(-0x7fffffff - 1, 0x7fffffff);
// A NaN beats every number. An ignored one beats only an empty window, unless both give the nodata value.
const NAN_RANK = select(0x7ffffffei, EMPTY.x + i32(!NODATA), IGNORE_NAN);
// Every element can win, so none can stand for a tap that isn't there.
const HAS_BLANK = false;

fn blank() -> u32 {
    return 0u;
}

// Nodata takes the lowest rank. Where a number has that rank, the ranks below nodata's own move up by one.
fn nodata_rank() -> i32 {
    return input_rank(params.nodata) ^ RANK_FLIP;
}

fn lift(word: u32, slot: u32, position: u32) -> Acc {
    let bits = input_bits(word, slot);
    var rank = select(input_rank(bits) ^ RANK_FLIP, NAN_RANK, input_is_nan(bits));
    if NODATA {
        if USES_EVERY_RANK {
            rank += i32(rank < nodata_rank());
        }
        rank = select(rank, EMPTY.x, is_nodata(bits));
    }
    return Acc(rank, select(0, bitcast<i32>(position), POSITIONS));
}

fn bits_of_rank(rank: i32) -> u32 {
    var own = rank;
    if NODATA && USES_EVERY_RANK {
        own -= i32((rank <= nodata_rank()) & (rank > EMPTY.x));
    }
    return select(input_from_rank(own ^ RANK_FLIP), INPUT_NAN, INPUT_IS_FLOAT & (rank == NAN_RANK));
}

// Commutative, so that ties don't depend on the order in which a traversal meets the taps.
fn combine(a: Acc, b: Acc) -> Acc {
    if POSITIONS {
        return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)));
    } else {
        return max(a, b);
    }
}

fn scaled(acc: Acc, factor: f32) -> Acc {
    return acc;
}
