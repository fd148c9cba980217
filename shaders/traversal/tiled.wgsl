// Small windows. A thread has a strip of outputs, TILE.x pixels wide, and walks down the input. It
// pools each row along z and x, and adds it to every window that is waiting for it, so that a
// column's taps are loaded once. Only the strip is straight-line code.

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
    let end = i32(min(cell.y + params.column_rows, params.written.y));

    // Each turn loads the last rows of window `y`, and so finishes it. The first turns only fill `windows`.
    var windows: array<Lanes, WAITING + 1u>;
    for (var below = 0u; below < WAITING; below++) { // unrolled
        windows[below] = no_taps();
    }
    var y = max(i32(cell.y) - i32(WAITING), params.first_row);
    loop {
        let top = bitcast<u32>(y) * STRIDE.y - params.walk.before.y;
        for (var row = max(HEIGHT, STRIDE.y) - STRIDE.y; row < HEIGHT; row++) { // unrolled
            let pooled = pool_row(load_row(vec4(corner.x, top + row, corner.zw), mask));
            for (var below = 0u; below < row / STRIDE.y + 1u; below++) { // unrolled
                if row == below * STRIDE.y {
                    windows[below] = pooled;
                } else if (row - below * STRIDE.y) % DILATION.y == 0u {
                    windows[below] = merge(windows[below], pooled);
                }
            }
        }
        if y >= i32(cell.y) {
            store_row(windows[0], vec4(cell.x, bitcast<u32>(y), cell.zw), own - cell);
        }
        for (var below = 0u; below < WAITING; below++) { // unrolled
            windows[below] = windows[below + 1u];
        }
        y++;
        if y >= end { break; }
    }
}
