// A key puts peaks in order: by rank, and then by position. No two of a list are equal, so which are
// the best never depends on the order in which threads find them.

// (rank, the position with its bits flipped)
alias Key = vec2<u32>;

const NO_PEAK = Key(0u, 0u);
// Ranks are unsigned here, and have as many bits as an element. Only a NaN among floats has the rank 0.
const RANK_BIAS = select(INPUT_SIGN, 0x80000000u, RANK_BITS == 32u);
const RANK_FLIP = select(0u, 0xffffffffu >> (32u - RANK_BITS), LOWEST_WINS);

fn rank_of(bits: u32) -> u32 {
    return select((bitcast<u32>(input_rank(bits)) + RANK_BIAS) ^ RANK_FLIP, 0u, input_is_nan(bits));
}

fn bits_of(key: Key) -> u32 {
    return input_from_rank(bitcast<i32>((key.x ^ RANK_FLIP) - RANK_BIAS));
}

// The coordinates of a key's peak in the whole input. A list for one channel doesn't tell which that is.
fn peak_place(flipped_position: u32) -> vec4<u32> {
    return digits(~flipped_position, params.plane);
}

fn beats(a: Key, b: Key) -> bool {
    return (a.x > b.x) | ((a.x == b.x) & (a.y > b.y));
}

// Key `number` of a list in scratch, if it comes before `end`. Beside the input, its words are two rows of the `mask` port.
fn read_key(number: u32, end: u32, list: u32) -> Key {
    let at = vec4(min(number, end - 1u), 0u, 0u, list);
    if FROM_SCRATCH {
        return select(NO_PEAK, Key(read_input(at)[0], read_input_aux(at)[0]), number < end);
    } else {
        return select(NO_PEAK, Key(read_mask(at)[0], read_mask(at + vec4(0u, 1u, 0u, 0u))[0]), number < end);
    }
}

fn write_key(at: vec4<u32>, key: Key) {
    write_output(at, array(key.x), 1u);
    write_output_aux(at, array(key.y), 1u);
}
