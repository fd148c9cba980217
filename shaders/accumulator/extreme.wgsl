// max and min: the highest rank, and the lowest position that has it. A minimum negates the ranks.
// Needs LOWEST_WINS, IGNORE_NAN and POSITIONS. Provides `Acc`, EMPTY, `lift` and `combine`.

// (rank, position)
alias Acc = vec2<i32>;

const DIRECTION = select(1i, -1i, LOWEST_WINS);
const EMPTY = Acc(-0x7fffffff, 0);
// A NaN beats every number, or when ignored nothing but an empty window.
const NAN_RANK = select(0x7fffffffi, EMPTY.x + 1, IGNORE_NAN);

fn lift(bits: u32, at: vec4<u32>) -> Acc {
    var acc = Acc(select(input_rank(bits) * DIRECTION, NAN_RANK, input_is_nan(bits)), 0);
    if POSITIONS {
        acc.y = i32(dot(vec4(at.xyz, 1u), params.position_stride));
    }
    return acc;
}

// Commutative, so that ties don't depend on the order in which a traversal meets the taps.
fn combine(a: Acc, b: Acc) -> Acc {
    if POSITIONS {
        return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)));
    } else {
        return max(a, b);
    }
}
