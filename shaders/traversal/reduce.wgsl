// Global and large disjoint windows. A TEAM of neighbouring threads takes turns at a window's
// loads, then combines its totals as a tree. A huge window is cut into parts for a later pass.
// Needs TEAM, FLAT, `span_of`, `load` and `store`.

// Where the lanes run along x, they are taps of one window. Otherwise each has its own.
const LANES_ARE_TAPS = OUTPUT_LANES < LANES;

var<workgroup> totals: array<Lanes, GROUP_SIZE>;

fn fold_share(span: Span, member: u32) -> Lanes {
    let step = params.walk.dilation.by * vec4(select(1u, LANES, LANES_ARE_TAPS), 1u, 1u, 0u);
    let end = min(span.first + span.count * params.walk.dilation.by + TILE - 1u, params.walk.size);
    var total = no_taps();
    var turn = 0u;
    loop {
        let block_end = min(turn + BLOCK * TEAM, params.item_count);
        var block = no_taps();
        loop {
            // An item past the last one is past `end`, and so is empty.
            var item = vec4(turn + member, 0u, 0u, 0u);
            if !FLAT {
                item = digits(item.x, params.items);
            }
            block = merge(block, load(span.first + item * step, 0, end));
            turn += TEAM;
            if turn >= block_end { break; }
        }
        total = merge(total, block);
        if turn >= params.item_count { break; }
    }
    return total;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    // Threads past the end can't leave before the barriers, so they work and store nothing.
    let thread = params.first_thread + id.x;
    let member = local % TEAM;
    let cell = locate(thread / TEAM) * TILE;

    var total = fold_share(span_of(cell), member);
    for (var lane = OUTPUT_LANES; lane < LANES; lane++) { // unrolled
        total[0] = combine(total[0], total[lane]);
    }
    for (var level = 0u; level < TEAM_LEVELS; level++) { // unrolled
        let half = TEAM >> (level + 1u);
        if member / half == 1u {
            totals[local] = total;
        }
        workgroupBarrier();
        if member < half {
            total = merge(total, totals[local + half]);
        }
    }
    if member == 0u && thread < params.end_thread {
        store(total, cell, 0u);
    }
}
