// Small windows. A thread has a strip of outputs, TILE.x pixels wide, and walks down the input. It
// pools each row along z and x, and adds it to every window that is waiting for it, so that a
// column's taps are loaded once. Only the strip is straight-line code.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: combine
//   common/lanes: Lanes merge no_taps
//   common/masks: keep_row
//   common/strip: HEIGHT SPAN Spanned WAITING column_of load_row store_row
//   src/shader/: CHANNELS DILATION GROUP_SIZE LANES SHARES_BLOCKS STRIDE TAPS

// Where wide windows overlap, the row is cut into blocks of one window's taps. Each window is then
// the end of one block and the start of the next (van Herk; Gil and Werman).
fn pool_row(taps: Spanned) -> Lanes {
    let step = DILATION.x * CHANNELS;
    var from_start = taps;
    var to_end = taps;
    if SHARES_BLOCKS {
        for (var n = step; n < SPAN * CHANNELS; n++) { // unrolled
            let back = SPAN * CHANNELS - 1u - n;
            if n / step % TAPS.x > 0u {
                from_start[n] = combine(from_start[n - step], taps[n]);
            }
            if back / step % TAPS.x + 1u < TAPS.x {
                to_end[back] = combine(taps[back], to_end[back + step]);
            }
        }
    }
    var row: Lanes;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        let first = lane / CHANNELS * STRIDE.x * CHANNELS + lane % CHANNELS;
        var acc = to_end[first];
        if !SHARES_BLOCKS {
            for (var tap = 1u; tap < TAPS.x; tap++) { // unrolled
                acc = combine(acc, taps[first + tap * step]);
            }
        } else if first / step % TAPS.x > 0u {
            acc = combine(acc, from_start[first + (TAPS.x - 1u) * step]);
        }
        row[lane] = acc;
    }
    return row;
}

// A window after it has met the row that is `depth` below its top.
fn with_row(window: Lanes, row: Lanes, depth: u32) -> Lanes {
    if depth == 0u {
        return row;
    } else if depth % DILATION.y == 0u {
        return merge(window, row);
    }
    return window;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let column = column_of(thread);
    let cell = column.cell;
    let corner = column.corner;
    let mask = keep_row(corner.x);

    // Each turn loads the last rows of window `y`, and so finishes it. The first turns only fill `windows`.
    var windows: array<Lanes, WAITING + 1u>;
    for (var below = 0u; below < WAITING; below++) { // unrolled
        windows[below] = no_taps();
    }
    var y = max(i32(cell.y) - i32(WAITING), params.first_row);
    loop {
        let top = bitcast<u32>(y) * STRIDE.y - params.walk.before.y;
        for (var depth = max(HEIGHT, STRIDE.y) - STRIDE.y; depth < HEIGHT - 1u; depth++) { // unrolled
            let row = pool_row(load_row(vec4(corner.x, top + depth, corner.zw), mask));
            for (var below = 0u; below < depth / STRIDE.y + 1u; below++) { // unrolled
                windows[below] = with_row(windows[below], row, depth - below * STRIDE.y);
            }
        }
        // The windows move up as they meet the last row. Doing that after the store saves copying registers.
        let last = pool_row(load_row(vec4(corner.x, top + HEIGHT - 1u, corner.zw), mask));
        if WAITING == 0u || y >= i32(cell.y) {
            store_row(with_row(windows[0], last, HEIGHT - 1u), vec4(cell.x, bitcast<u32>(y), cell.zw), column.repeated);
        }
        for (var below = 1u; below < WAITING + 1u; below++) { // unrolled
            windows[below - 1u] = with_row(windows[below], last, HEIGHT - 1u - below * STRIDE.y);
        }
        y++;
        if y >= column.end { break; }
    }
}
