// A small window is sorted in registers, with no branch, by Batcher's odd-even merge sort. The compiler
// drops the exchanges that can't reach a median.

const COUNT = TAPS.x * TAPS.y * TAPS.z;
alias Ranks = array<i32, COUNT>;

fn sorted(taps: Ranks) -> Ranks {
    var ranks = taps;
    for (var level = 0u; level < LEVELS; level++) { // unrolled
        let run = 1u << level;
        for (var step = 0u; step < level + 1u; step++) { // unrolled
            let gap = run >> step;
            for (var low = 0u; low < max(COUNT, gap) - gap; low++) { // unrolled
                if (low + 2u * gap - gap % run) / gap % 2u == 0u && low / (2u * run) == (low + gap) / (2u * run) {
                    let least = min(ranks[low], ranks[low + gap]);
                    ranks[low + gap] = max(ranks[low], ranks[low + gap]);
                    ranks[low] = least;
                }
            }
        }
    }
    return ranks;
}

// The value with the longest run among the first `count`. The first such run is of the lowest value.
fn most_frequent(ranks: Ranks, count: u32) -> i32 {
    var best = ranks[0];
    var longest = 1u;
    var length = 1u;
    for (var n = 1u; n < COUNT; n++) { // unrolled
        length = select(1u, length + 1u, (ranks[n] == ranks[n - 1u]) & (n < count));
        best = select(best, ranks[n], length > longest);
        longest = max(longest, length);
    }
    return best;
}

// Registers can't be indexed, so each of them is offered in turn.
fn pair_at(ranks: Ranks, place: u32) -> vec2<i32> {
    var pair = vec2(ranks[COUNT - 1u]);
    for (var n = 0u; n < COUNT - 1u; n++) { // unrolled
        pair = select(pair, vec2(ranks[n], ranks[n + 1u]), place == n);
    }
    return pair;
}

// A tap that doesn't count is replaced by a rank at one end of the order, which is usually the high end.
// For a median the ends take turns, which keeps the middle of the other taps in the middle.
fn pick(output: vec4<u32>) -> Acc {
    let first = first_tap(output);
    var survey = NOTHING_SEEN;
    var filler = select(0x7fffffff, EMPTY.x, MEDIAN && COUNT % 2u == 0u);
    var ranks: Ranks;
    for (var n = 0u; n < COUNT; n++) { // unrolled
        let tap = tap_in_box(first, vec4(n % TAPS.x, n / TAPS.x % TAPS.y, n / TAPS.x / TAPS.y, 0u), TAPS);
        survey = surveyed(survey, tap);
        ranks[n] = select(filler, tap.rank, tap.counts);
        filler = select(filler, ~filler, MEDIAN & !tap.counts);
    }
    let place = place_among(survey.count);
    var pair: vec2<i32>;
    if MEDIAN {
        pair.x = sorted(ranks)[COUNT / 2u];
    } else if MODE {
        pair.x = most_frequent(sorted(ranks), survey.count);
    } else {
        pair = pair_at(sorted(ranks), place.x);
    }
    return picked(select(pair, vec2(survey.highest), is_settled(survey)), place.y, is_settled(survey));
}
