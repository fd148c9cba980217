// A slice is a word that has the same bit of each of the 32 elements of a PATCH. A median is found from its highest bit
// down: counting the candidates that have a bit tells whether the median has it, and those that differ drop out. So one
// instruction handles 32 taps, and no tap is ever moved.

const BITS = 1u << LEVELS;
// A key is a rank that counts up from zero.
const KEY_BIAS = select(INPUT_SIGN, 0x80000000u, BITS == 32u);
const KEY_ONES = 0xffffffffu >> (32u - BITS);
// Times the bits of a patch's first row, this gives those of all its rows.
const EVERY_ROW = 0xffffffffu / (0xffffffffu >> (32u - PATCH.x));
const REACHED = REACH.x * REACH.y * REACH.z;

// Slices come in groups that are straight-line code. The spare words let a compiler load four at a time.
struct Slices {
    groups: array<array<u32, TURN>, BITS / TURN>,
    counted: u32,
    nans: u32,
    spare: array<u32, 2>,
}

var<workgroup> patches: array<Slices, ROOM>;

// A row's elements are INTERLEAVED apart.
fn sliced_patch(corner: vec4<u32>) -> Slices {
    let size = params.walk.size;
    var slices: Slices;
    var words: array<u32, BITS>;
    var columns = 0u;
    var rows = 0u;
    for (var n = 0u; n < 32u; n++) { // unrolled
        let wanted = corner + vec4(n % PATCH.x * INTERLEAVED, n / PATCH.x, 0u, 0u);
        let at = vec4(nearest(wanted.x, size.x), nearest(wanted.y, size.y), nearest(wanted.z, size.z), min(wanted.w, size.w - 1u));
        let tap = tap_from(at, true);
        if n < PATCH.x {
            columns |= select(0u, 1u << n, wanted.x < size.x);
        }
        if n % PATCH.x == 0u {
            rows |= select(0u, 1u << n, all(wanted.yzw < size.yzw));
        }
        words[n % BITS] |= ((bitcast<u32>(tap.rank) + KEY_BIAS) & KEY_ONES) << (n / BITS * BITS);
        slices.counted |= select(0u, 1u << n, tap.counts);
        slices.nans |= select(0u, 1u << n, is_nan_tap(tap));
    }
    slices.counted &= columns * rows;
    slices.nans &= columns * rows;
    // Squares of bits are transposed by swapping their corners, and then those of their quarters.
    for (var level = 0u; level < LEVELS; level++) { // unrolled
        let gap = 1u << level;
        let low = 0xffffffffu / ((1u << gap) + 1u);
        for (var high = gap; high < BITS; high++) { // unrolled
            if high / gap % 2u == 1u {
                let first = words[high - gap];
                words[high - gap] = (first & low) | ((words[high] << gap) & ~low);
                words[high] = ((first >> gap) & low) | (words[high] & ~low);
            }
        }
    }
    for (var bit = 0u; bit < BITS; bit++) { // unrolled
        slices.groups[bit / TURN][bit % TURN] = words[bit];
    }
    return slices;
}

fn bits_from(first: u32) -> u32 {
    return select(0u, 0xffffffffu << first, first < 32u);
}

// Patches follow each other downwards, which is the way that a window has most of them.
fn number_of(at: vec4<u32>) -> u32 {
    let sides = params.patches.by;
    return at.y + sides.y * (at.x + sides.x * (at.z + sides.z * at.w));
}

// Patch `n` of those that a window reaches from its `first`.
fn reached(first: u32, n: u32) -> u32 {
    return first + number_of(vec4(n % REACH.x, n / REACH.x % REACH.y, n / REACH.x / REACH.y, 0u));
}

// A rank of the window that begins at this `place` among the patches' elements, and how many taps count. That is none if
// the rank is settled. It is the median, or the tap at or below a quantile, or the one that is so many `further` on.
fn rank_at(place: vec4<u32>, further: u32) -> vec2<i32> {
    let first = number_of(place / vec4(STEP, PATCH.y, 1u, 1u));
    let start = place.xy % vec2(STEP, PATCH.y);
    let end = start + params.walk.taps.xy;

    var candidates: array<u32, REACHED>;
    var count = 0u;
    var nans = 0u;
    for (var n = 0u; n < REACHED; n++) { // unrolled
        let x = n % REACH.x;
        let y = n / REACH.x % REACH.y;
        var taps = 0xffffffffu;
        if x == 0u || x + 2u >= REACH.x {
            let columns = bits_from(excess(start.x, 32u * x)) & ~bits_from(excess(end.x, 32u * x));
            taps = columns * EVERY_ROW;
        }
        if PATCH.y > 1u && (y == 0u || y + 2u >= REACH.y) {
            taps &= bits_from(excess(start.y * PATCH.x, 32u * y)) & ~bits_from(excess(end.y * PATCH.x, 32u * y));
        }
        if STENCILLED {
            taps = table_word((start.y * STEP + start.x) * REACHED + n);
        }
        candidates[n] = taps & patches[reached(first, n)].counted;
        count += countOneBits(candidates[n]);
        nans |= taps & patches[reached(first, n)].nans;
    }

    // This is negative, and takes in as many candidates with a bit as come after that tap before it wraps around.
    var after = ~((count - 1u) / 2u);
    if BETWEEN {
        after = ~excess(count - 1u, place_among(count).x + further);
    }
    var zeros = 0u;
    // A compiler that knew the number of turns would unroll them, and run out of registers.
    var group = BITS / TURN + select(params.zero, 0u, BITS == TURN);
    loop {
        group--;
        zeros <<= TURN % 32u;
        // With many patches, there is no room to keep their addresses from turn to turn.
        let anew = first + select(0u, group & params.zero, TURN == 1u);
        for (var below = 1u; below < TURN + 1u; below++) { // unrolled
            var slices: array<u32, REACHED>;
            var tried = after;
            for (var n = 0u; n < REACHED; n++) { // unrolled
                slices[n] = patches[reached(anew, n)].groups[group][TURN - below];
                tried += countOneBits(candidates[n] & slices[n]);
            }
            let lacks_bit = bitcast<u32>(bitcast<i32>(tried) >> 31u);
            for (var n = 0u; n < REACHED; n++) { // unrolled
                candidates[n] &= slices[n] ^ lacks_bit;
            }
            after = max(after, tried);
            zeros |= lacks_bit & (1u << (TURN - below));
        }
        if (BITS == TURN) | (group == 0u) { break; }
    }
    let has_nan = INPUT_IS_FLOAT & (nans != 0u);
    let rank = settled(bitcast<i32>((zeros ^ KEY_ONES) - KEY_BIAS), count, has_nan);
    return vec2(rank, select(bitcast<i32>(count), 0, has_nan & !IGNORE_NAN));
}
