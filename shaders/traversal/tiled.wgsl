// Small windows, in straight-line code: a thread makes a TILE of outputs and loads each tap that
// they share once. It pools every row along x, then the rows along y and z.
// Needs TAPS, STRIDE, DILATION, their SPAN over the tile, `load` and `store`.

// The outputs of one row, LANES at a time.
alias Row = array<Lanes, STORES>;

fn pool_row(corner: vec4<u32>) -> Row {
    // Aligned loads begin PHASE elements before the first tap.
    var loaded: array<Lanes, LOADS>;
    for (var group = 0u; group < LOADS; group++) { // unrolled
        loaded[group] = load(corner, i32(group * LANES) - i32(PHASE), whole_input());
    }
    var row: Row;
    for (var output = 0u; output < ROW_LENGTH; output++) { // unrolled
        let first = output / CHANNELS * STRIDE.x * CHANNELS + output % CHANNELS + PHASE;
        var acc = loaded[first / LANES][first % LANES];
        for (var tap = 1u; tap < TAPS.x; tap++) { // unrolled
            let next = first + tap * DILATION.x * CHANNELS;
            acc = combine(acc, loaded[next / LANES][next % LANES]);
        }
        row[output / LANES][output % LANES] = acc;
    }
    return row;
}

fn merge_rows(a: Row, b: Row) -> Row {
    var row: Row;
    for (var group = 0u; group < STORES; group++) { // unrolled
        row[group] = merge(a[group], b[group]);
    }
    return row;
}

fn pool_plane(corner: vec4<u32>) -> array<Row, TILE.y> {
    var rows: array<Row, SPAN.y>;
    for (var y = 0u; y < SPAN.y; y++) { // unrolled
        rows[y] = pool_row(corner + vec4(0u, y, 0u, 0u));
    }
    var plane: array<Row, TILE.y>;
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        plane[y] = rows[y * STRIDE.y];
        for (var tap = 1u; tap < TAPS.y; tap++) { // unrolled
            plane[y] = merge_rows(plane[y], rows[y * STRIDE.y + tap * DILATION.y]);
        }
    }
    return plane;
}

fn store_row(row: Row, corner: vec4<u32>) {
    for (var group = 0u; group < STORES; group++) { // unrolled
        store(row[group], corner, group * LANES);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let cell = locate(thread) * TILE;
    let corner = cell * STRIDE - params.walk.before;

    var planes: array<array<Row, TILE.y>, SPAN.z>;
    for (var z = 0u; z < SPAN.z; z++) { // unrolled
        planes[z] = pool_plane(corner + vec4(0u, 0u, z, 0u));
    }
    for (var z = 0u; z < TILE.z; z++) { // unrolled
        for (var y = 0u; y < TILE.y; y++) { // unrolled
            var row = planes[z * STRIDE.z][y];
            for (var tap = 1u; tap < TAPS.z; tap++) { // unrolled
                row = merge_rows(row, planes[z * STRIDE.z + tap * DILATION.z][y]);
            }
            store_row(row, cell + vec4(0u, y, z, 0u));
        }
    }
}
