// A quantile lies BETWEEN two taps. Its accumulator is the bits of an element near it, and an f32 to add to that.
// That of a window which is settled is a rank, and the position of EMPTY.

const BETWEEN = true;

// Which of `count` sorted taps is at or below the quantile, and the share of the way to the next, in 32 bits.
fn place_among(count: u32) -> vec2<u32> {
    let last = excess(count, 1u);
    let share = params.quantile;
    let middle = last * share.y;
    let fraction = middle + multiply_high(last, share.z) + ((last * share.z) >> 31u);
    return vec2(last * share.x + multiply_high(last, share.y) + u32(fraction < middle), fraction);
}

// It counts from the nearer tap, so that what is added can't overflow.
fn between_floats(ends: vec2<u32>, fraction: u32) -> vec2<u32> {
    let half_gap = 0.5 * input_decode(ends.y) - 0.5 * input_decode(ends.x);
    let rest = half_gap * (f32(bitcast<i32>(fraction)) * 0x1p-31f);
    let between = vec2(select(ends.x, ends.y, fraction >= 0x80000000u), bitcast<u32>(rest));
    // The bits after an infinity's are a NaN's.
    let infinite = vec2(input_is_nan(ends.x + 1u), input_is_nan(ends.y + 1u));
    let infinity = select(select(ends.y, ends.x, infinite.x), INPUT_NAN, all(infinite));
    return select(between, vec2(infinity, 0u), any(infinite));
}

// The element is the nearest one, with halves away from zero.
fn between_integers(ends: vec2<u32>, fraction: u32) -> vec2<u32> {
    let low = bitcast<u32>(input_rank(ends.x));
    let gap = bitcast<u32>(input_rank(ends.y)) - low;
    let below = low + multiply_high(gap, fraction);
    let above = gap * fraction;
    let goes_up = above > 0x7fffffffu + u32((INPUT_SIGN > 0u) & (below >= 0x80000000u));
    return vec2(input_from_rank(bitcast<i32>(below + u32(goes_up))), bitcast<u32>(f32(above) * 0x1p-32f - f32(goes_up)));
}

fn picked(ranks: vec2<i32>, fraction: u32, is_settled: bool) -> Acc {
    let ends = vec2(bits_of_rank(ranks.x), bits_of_rank(ranks.y));
    var words: vec2<u32>;
    if INPUT_IS_FLOAT {
        words = between_floats(ends, fraction);
    } else {
        words = between_integers(ends, fraction);
    }
    words = select(words, vec2(ends.x, 0u), (fraction == 0u) | (ranks.x == ranks.y));
    return select(bitcast<Acc>(words), Acc(ranks.x, EMPTY.y), is_settled);
}
