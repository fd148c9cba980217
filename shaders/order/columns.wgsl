// Two neighbouring windows have all but one of their columns in common. So each column is sorted once, those in common
// are merged once, and each window merges in its own (Adams, 2021).

const COUNT = TAPS.x * TAPS.y;
alias Stack = array<i32, TAPS.y>;
alias Ranks = array<i32, COUNT>;

fn sorted_column(taps: Stack) -> Stack {
    var ranks = taps;
    for (var placed = 1u; placed < TAPS.y; placed++) { // unrolled
        for (var back = 0u; back < placed; back++) { // unrolled
            let high = placed - back;
            let least = min(ranks[high - 1u], ranks[high]);
            ranks[high] = max(ranks[high - 1u], ranks[high]);
            ranks[high - 1u] = least;
        }
    }
    return ranks;
}

// The sorted taps of the window that has the last of these columns, and of the one that has the first. A list that is
// reversed, with a column after it, is bitonic, and Batcher's merge sorts it.
fn sorted_pair(columns: array<Stack, TAPS.x + 1u>) -> array<Ranks, 2> {
    var common_ranks: Ranks;
    var windows: array<Ranks, 2>;
    for (var turn = 1u; turn < TAPS.x + 2u; turn++) { // unrolled
        let held = (min(turn, TAPS.x) - 1u) * TAPS.y;
        var ranks: Ranks;
        for (var n = 0u; n < held + TAPS.y; n++) { // unrolled
            if n < held {
                ranks[n] = common_ranks[held - 1u - n];
            } else {
                ranks[n] = columns[turn % (TAPS.x + 1u)][n - held];
            }
        }
        for (var level = 0u; level < LEVELS * min(held, 1u); level++) { // unrolled
            let gap = 1u << (LEVELS - 1u - level);
            for (var high = gap; high < held + TAPS.y; high++) { // unrolled
                if high / gap % 2u == 1u {
                    let least = min(ranks[high - gap], ranks[high]);
                    ranks[high] = max(ranks[high - gap], ranks[high]);
                    ranks[high - gap] = least;
                }
            }
        }
        if turn < TAPS.x {
            common_ranks = ranks;
        } else {
            windows[turn - TAPS.x] = ranks;
        }
    }
    return windows;
}

// Taps that don't count are at the high end. The compiler drops the exchanges that can't reach a median.
fn middle_of(ranks: Ranks, count: u32) -> i32 {
    var middle = ranks[COUNT / 2u];
    for (var below = 0u; below < COUNT / 2u; below++) { // unrolled
        let n = COUNT / 2u - 1u - below;
        middle = select(middle, ranks[n], count < 2u * n + 2u);
    }
    return middle;
}
