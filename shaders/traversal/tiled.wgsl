// Small windows. A thread has a strip of outputs, TILE.x pixels wide, and walks down the input. It
// pools each row along z and x, and adds it to every window that is waiting for it, so that a
// column's taps are loaded once. Only the strip is straight-line code.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: combine
//   accumulator/ or back/: Acc
//   common/grid: anchor locate
//   common/lanes: Lanes merge no_taps
//   common/masks: Mask keep_row
//   common/numbers: excess nearest
//   common/store: EVERY_LANE Results store_lanes
//   source/: load
//   src/shader/: CHANNELS DILATION GROUP_SIZE INPUT_LANES LANES OUTPUT_LANES PADDED PIXELS_AFTER
//       PIXELS_BEFORE REPEATS SHARES_BLOCKS STORES_EVERY_LANE STRIDE TAPS TILE

// The taps of a strip's windows in one row, and one row of its outputs.
const SPAN = (TILE.x - 1u) * STRIDE.x + (TAPS.x - 1u) * DILATION.x + 1u;
alias Spanned = array<Acc, SPAN * CHANNELS>;
// How many rows of windows have begun above a row that is being finished.
const HEIGHT = (TAPS.y - 1u) * DILATION.y + 1u;
const WAITING = (HEIGHT - 1u) / STRIDE.y;

// One load covers the strip if its pixels run on from each other. Otherwise there is one for each.
// Where the input has no such pixel, its nearest one is loaded, and counts only if taps may be repeated.
fn load_row(corner: vec4<u32>, mask: Mask) -> Spanned {
    var row: Spanned;
    for (var z = 0u; z < TAPS.z; z++) { // unrolled
        for (var pixel = 0u; pixel < SPAN * CHANNELS / INPUT_LANES; pixel++) { // unrolled
            let wanted = corner + vec4(pixel, 0u, z * DILATION.z, 0u);
            var at = wanted;
            at.y = nearest(at.y, params.walk.size.y);
            if PADDED.z > 0u {
                at.z = nearest(at.z, params.walk.size.z);
            }
            if pixel < PIXELS_BEFORE || pixel + PIXELS_AFTER >= SPAN {
                at.x = nearest(at.x, params.walk.size.x);
            }
            let taps = load(at, mask, REPEATS | all((at == wanted) | (PADDED == vec4(0u))));
            for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
                let n = pixel * INPUT_LANES + lane;
                if z == 0u {
                    row[n] = taps[lane];
                } else {
                    row[n] = combine(row[n], taps[lane]);
                }
            }
        }
    }
    return row;
}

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

// `repeated` is how many of the strip's pixels and channels belong to the strip before it. Exact
// results may be stored twice. Rounded ones may not, for two threads might round differently.
fn store_row(row: Lanes, corner: vec4<u32>, repeated: vec4<u32>) {
    for (var pixel = 0u; pixel < LANES / OUTPUT_LANES; pixel++) { // unrolled
        var results: Results;
        for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
            results[lane] = row[pixel * OUTPUT_LANES + lane];
        }
        let skipped = min(excess(repeated.x, pixel) * CHANNELS + repeated.w, OUTPUT_LANES);
        let wanted = select((EVERY_LANE << skipped) & EVERY_LANE, EVERY_LANE, STORES_EVERY_LANE);
        store_lanes(results, corner + vec4(pixel, 0u, 0u, 0u), wanted);
    }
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
    // The last strip of a row is moved back to end with it, so only taps in the padding need guards.
    let own = locate(thread) * vec4(TILE.x, params.column_rows, 1u, CHANNELS);
    let cell = min(own, params.written - TILE);
    let corner = cell * STRIDE - params.walk.before;
    let mask = keep_row(corner.x);
    anchor(vec4(corner.x, 0u, select(corner.z, 0u, PADDED.z > 0u), corner.w), vec4(cell.x, 0u, cell.zw));
    let end = i32(min(cell.y + params.column_rows, params.written.y));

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
            store_row(with_row(windows[0], last, HEIGHT - 1u), vec4(cell.x, bitcast<u32>(y), cell.zw), own - cell);
        }
        for (var below = 1u; below < WAITING + 1u; below++) { // unrolled
            windows[below - 1u] = with_row(windows[below], last, HEIGHT - 1u - below * STRIDE.y);
        }
        y++;
        if y >= end { break; }
    }
}
