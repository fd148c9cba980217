// Medians of small windows at a stride of 1. A thread walks down a column of strips, and keeps the rows of its windows
// in registers, so it loads and ranks each tap once.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/ or back/: Acc
//   common/lanes: Lanes
//   common/masks: keep_row
//   common/strip: SPAN Spanned WAITING column_of load_row store_row
//   element/: INPUT_IS_FLOAT
//   order/: COUNT Ranks
//   order/columns: Stack middle_of sorted_column sorted_pair
//   order/taps: is_nan_tap settled tap_of_acc
//   src/shader/: ALL_COUNT CHANNELS DILATION GROUP_SIZE LANES TAPS

const COLUMNS = SPAN * CHANNELS;
const TAP_STEP = DILATION.x * CHANNELS;
// A tally counts taps in its low bits, and NaNs above them.
const ONE_NAN = 0x100u;

// A row's ranks, and the tally of each window's taps in it.
struct Row {
    ranks: array<i32, COLUMNS>,
    tallies: array<u32, LANES>,
}

alias Rows = array<Row, TAPS.y>;

fn row_of(accs: Spanned) -> Row {
    var row: Row;
    var tallies: array<u32, COLUMNS>;
    for (var n = 0u; n < COLUMNS; n++) { // unrolled
        let tap = tap_of_acc(accs[n]);
        row.ranks[n] = select(0x7fffffff, tap.rank, tap.counts);
        tallies[n] = u32(tap.counts) + select(0u, ONE_NAN, is_nan_tap(tap));
    }
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        for (var tap = 0u; tap < TAPS.x; tap++) { // unrolled
            row.tallies[lane] += tallies[lane + tap * TAP_STEP];
        }
    }
    return row;
}

fn medians(rows: Rows) -> Lanes {
    var columns: array<Stack, COLUMNS>;
    for (var n = 0u; n < COLUMNS; n++) { // unrolled
        var taps: Stack;
        for (var y = 0u; y < TAPS.y; y++) { // unrolled
            taps[y] = rows[y].ranks[n];
        }
        columns[n] = sorted_column(taps);
    }
    var results: Lanes;
    var pairs: array<array<Ranks, 2>, LANES>;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        let side = lane / TAP_STEP % 2u;
        if side == 0u {
            var under: array<Stack, TAPS.x + 1u>;
            for (var tap = 0u; tap < TAPS.x + 1u; tap++) { // unrolled
                under[tap] = columns[min(lane + tap * TAP_STEP, COLUMNS - 1u)];
            }
            pairs[lane] = sorted_pair(under);
        }
        var tally = 0u;
        for (var y = 0u; y < TAPS.y; y++) { // unrolled
            tally += rows[y].tallies[lane];
        }
        let count = select(select(tally, tally % ONE_NAN, INPUT_IS_FLOAT), COUNT, ALL_COUNT);
        let median = middle_of(pairs[lane - side * TAP_STEP][1u - side], count);
        results[lane] = Acc(settled(median, count, INPUT_IS_FLOAT & (tally >= ONE_NAN)), 0);
    }
    return results;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let column = column_of(thread);
    let mask = keep_row(column.corner.x);

    // Each turn loads the last row of window `y`. The first turns only fill `rows`.
    var rows: Rows;
    var y = i32(column.cell.y) - i32(WAITING);
    loop {
        for (var above = 0u; above < WAITING; above++) { // unrolled
            rows[above] = rows[above + 1u];
        }
        let last = bitcast<u32>(y) + WAITING - params.walk.before.y;
        rows[WAITING] = row_of(load_row(vec4(column.corner.x, last, column.corner.zw), mask));
        if y >= i32(column.cell.y) {
            store_row(medians(rows), vec4(column.cell.x, bitcast<u32>(y), column.cell.zw), column.repeated);
        }
        y++;
        if y >= column.end { break; }
    }
}
