// A workgroup keeps the best keys of a stretch of a list, in any order. It finds the worst key to keep one
// digit at a time, from the highest: each round counts the keys that match so far by their next digit.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: locate
//   peaks/keys: Key NO_PEAK beats read_key write_key
//   src/shader/: GROUP_SIZE RANK_BITS TURN

const RANK_DIGITS = RANK_BITS / 4u;

// Each round has sixteen of its own, so that none has to be cleared again.
var<workgroup> tallies: array<atomic<u32>, 2u * GROUP_SIZE>;
var<workgroup> taken: atomic<u32>;

// The digits of the worst key to keep that are `known`, and how many more keys must come from those that match them.
struct Bound {
    key: Key,
    known: Key,
    wanted: u32,
    is_settled: bool,
}

// The bits of the digit of this round.
fn digit_of(round: u32) -> Key {
    let of_position = 15u << (4u * (RANK_DIGITS + params.search.position_digits - 1u - round) % 32u);
    return select(Key(0u, of_position), Key(15u << (4u * (RANK_DIGITS - 1u - round) % 32u), 0u), round < RANK_DIGITS);
}

fn read_turn(first: u32, end: u32, list: u32) -> array<Key, TURN> {
    var keys: array<Key, TURN>;
    for (var turn = 0u; turn < TURN; turn++) { // unrolled
        keys[turn] = read_key(first + turn * GROUP_SIZE, end, list);
    }
    return keys;
}

fn tally(bound: Bound, round: u32, first: u32, end: u32, list: u32) {
    let digit = digit_of(round);
    let shift = countTrailingZeros(digit.x | digit.y);
    for (var number = first; number < end; number += TURN * GROUP_SIZE) {
        let keys = read_turn(number, end, list);
        for (var turn = 0u; turn < TURN; turn++) { // unrolled
            if (keys[turn].y != NO_PEAK.y) & all((keys[turn] & bound.known) == bound.key) {
                let bits = keys[turn] & digit;
                atomicAdd(&tallies[16u * round + ((bits.x | bits.y) >> shift)], 1u);
            }
        }
    }
}

// The keys with a higher digit than the worst one's are all kept. It is settled if all of those with that digit are too.
fn with_digit(bound: Bound, round: u32) -> Bound {
    var wanted = bound.wanted;
    var value = 15u;
    var count = 0u;
    loop {
        count = atomicLoad(&tallies[16u * round + value]);
        if (count >= wanted) | (value == 0u) { break; }
        wanted -= count;
        value--;
    }
    let digit = digit_of(round);
    return Bound(bound.key | ((digit & Key(0x11111111u)) * value), bound.known | digit, wanted, count <= wanted);
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) member: u32) {
    let team = locate(params.first_thread / GROUP_SIZE + group.x);
    let first = team.x * params.search.stretch + member;
    let end = min((team.x + 1u) * params.search.stretch, params.search.keys);
    atomicStore(&tallies[member], 0u);
    atomicStore(&tallies[member + GROUP_SIZE], 0u);
    atomicStore(&taken, 0u);
    workgroupBarrier();

    // Every thread works out the same bound.
    var bound = Bound(Key(0u), Key(0u), params.search.kept, false);
    for (var round = 0u; round < RANK_DIGITS + params.search.position_digits; round++) {
        if !bound.is_settled {
            tally(bound, round, first, end, team.w);
        }
        workgroupBarrier();
        if !bound.is_settled {
            bound = with_digit(bound, round);
        }
    }

    let kept = vec4(team.x * params.search.kept, 0u, 0u, team.w);
    for (var number = first; number < end; number += TURN * GROUP_SIZE) {
        let keys = read_turn(number, end, team.w);
        for (var turn = 0u; turn < TURN; turn++) { // unrolled
            if (keys[turn].y != NO_PEAK.y) & !beats(bound.key, keys[turn] & bound.known) {
                write_key(kept + vec4(atomicAdd(&taken, 1u), 0u, 0u, 0u), keys[turn]);
            }
        }
    }
    workgroupBarrier();
    for (var number = atomicLoad(&taken) + member; number < params.search.kept; number += GROUP_SIZE) {
        write_key(kept + vec4(number, 0u, 0u, 0u), NO_PEAK);
    }
}
