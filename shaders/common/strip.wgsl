// A strip is the outputs that a thread makes in one row, TILE.x pixels of them. It walks down a column of strips.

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

// A thread's first outputs, their first taps, and the row before which it ends.
struct Column {
    cell: vec4<u32>,
    corner: vec4<u32>,
    repeated: vec4<u32>,
    end: i32,
}

// The last strip of a row is moved back to end with it, so only taps in the padding need guards.
fn column_of(thread: u32) -> Column {
    let own = locate(thread) * vec4(TILE.x, params.column_rows, 1u, CHANNELS);
    let cell = min(own, params.written - TILE);
    let corner = cell * STRIDE - params.walk.before;
    anchor(vec4(corner.x, 0u, select(corner.z, 0u, PADDED.z > 0u), corner.w), vec4(cell.x, 0u, cell.zw));
    return Column(cell, corner, own - cell, i32(min(cell.y + params.column_rows, params.written.y)));
}
