// Combines a line of taps in a loop.
// Needs BLOCKED, BLOCK, TURN and the traversal's `tap_at`. Provides `fold_line`.

// Loops test at the bottom, here and in the traversals: a software driver runs the body of a
// `for` loop once more, masked, to find that it has ended.

fn fold_block(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    var total = no_taps();
    var tap = 0u;
    loop {
        total = merge(total, tap_at(first + tap * step, true));
        for (var ahead = 1u; ahead < TURN; ahead++) { // unrolled
            total = merge(total, tap_at(first + min(tap + ahead, count - 1u) * step, tap + ahead < count));
        }
        tap += TURN;
        if tap >= count { break; }
    }
    return total;
}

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

// Combines `count` taps, `step` apart. There must be at least one.
fn fold_line(first: vec4<u32>, step: vec4<u32>, count: u32) -> Lanes {
    if BLOCKED {
        return fold_blocks(first, step, count);
    } else {
        return fold_block(first, step, count);
    }
}
