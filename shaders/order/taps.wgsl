// Which taps count towards a median or a mode.

// What is known of a window once its taps have been seen: how many count, and the range of their ranks.
struct Survey {
    count: u32,
    lowest: i32,
    highest: i32,
}

const NOTHING_SEEN = Survey(0u, 0x7fffffff, EMPTY.x);

// The rank of a tap, and whether it counts.
struct Tap {
    rank: i32,
    counts: bool,
}

fn tap_of_acc(acc: Acc) -> Tap {
    if NODATA || IGNORE_NAN {
        return Tap(acc.x, acc.x > EMPTY.x + i32(!NODATA));
    } else {
        return Tap(acc.x, acc.y != EMPTY.y);
    }
}

fn tap_from(at: vec4<u32>, wanted: bool) -> Tap {
    return tap_of_acc(load(at, keep_all(), wanted)[0]);
}

fn is_nan_tap(tap: Tap) -> bool {
    return INPUT_IS_FLOAT & (tap.rank == NAN_RANK);
}

fn surveyed(survey: Survey, tap: Tap) -> Survey {
    return Survey(survey.count + u32(tap.counts), min(survey.lowest, select(0x7fffffff, tap.rank, tap.counts)), max(survey.highest, tap.rank));
}

// A window with nothing to count, or with a NaN that counts, gives what a maximum would.
fn is_settled(survey: Survey) -> bool {
    return (survey.count == 0u) | (INPUT_IS_FLOAT & (survey.highest == NAN_RANK));
}

// The same rule, for a `median` of `count` taps that has been found already.
fn settled(median: i32, count: u32, has_nan: bool) -> i32 {
    return select(select(median, EMPTY.x, count == 0u), NAN_RANK, has_nan & (!IGNORE_NAN | (count == 0u)));
}
