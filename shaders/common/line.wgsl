// Combines a line of taps in a loop, TURN taps at a time. That is at most 8.

// Loops test at the bottom, here and in the traversals: a software driver runs the body of a
// `for` loop once more, masked, to find that it has ended.

fn fold_block(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    var total = no_taps();
    var at = first;
    var left = count;
    if left >= TURN {
        loop {
            for (var ahead = 0u; ahead < TURN; ahead++) { // unrolled
                total = merge(total, tap_at(at + ahead * step));
            }
            at += TURN * step;
            left -= TURN;
            if left < TURN { break; }
        }
    }
    // If it TAPERS, what is left is taken in halves and quarters of a turn, so that its loads too are under way together.
    for (var level = 0u; level < 3u; level++) { // unrolled
        let taps = 4u >> level;
        if taps < TURN && TAPERS {
            if left >= taps {
                for (var ahead = 0u; ahead < taps; ahead++) { // unrolled
                    total = merge(total, tap_at(at + ahead * step));
                }
                at += taps * step;
                left -= taps;
            }
        }
    }
    if TURN > 1u && !TAPERS {
        if left > 0u {
            loop {
                total = merge(total, tap_at(at));
                at += step;
                left--;
                if left == 0u { break; }
            }
        }
    }
    return total;
}

// Adds up blocks of BLOCK taps, and blocks of those blocks, so that rounding errors grow slowly.
fn fold_blocks(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    var total = no_taps();
    var start = 0u;
    loop {
        let end = min(start + BLOCK * BLOCK, count);
        var blocks = no_taps();
        loop {
            blocks = merge(blocks, fold_block(first + start * step, step, min(end - start, BLOCK)));
            start += BLOCK;
            if start >= end { break; }
        }
        total = merge(total, blocks);
        if start >= count { break; }
    }
    return total;
}

// Combines `count` taps, `step` apart. There may be none.
fn fold_line(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    if BLOCKED {
        return fold_blocks(first, step, count);
    } else {
        return fold_block(first, step, count);
    }
}
