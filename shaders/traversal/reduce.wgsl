// Global and large disjoint windows. A TEAM of neighbouring threads takes turns at a window's
// loads, then combines its totals as a tree. A huge window is cut into parts for a later pass.
// Needs TEAM, FLAT, TURN, BLOCK, `span_of`, `load` and `store`.

// Where the lanes run along x, they are taps of one window. Otherwise each has its own.
const LANES_ARE_TAPS = OUTPUT_LANES < LANES;

var<workgroup> totals: array<Lanes, GROUP_SIZE>;

// From one of a member's loads to its next, counting like an odometer.
fn advance(item: vec4<u32>) -> vec4<u32> {
    if FLAT {
        return item + vec4(TEAM, 0u, 0u, 0u);
    } else {
        var next = item + params.step;
        next += select(vec4(0u), vec4(0u - params.items.by.x, 1u, 0u, 0u), next.x >= params.items.by.x);
        return next + select(vec4(0u), vec4(0u, 0u - params.items.by.y, 1u, 0u), next.y >= params.items.by.y);
    }
}

fn load_item(bounds: Span, item: vec4<u32>) -> Lanes {
    let at = bounds.first + item * params.walk.dilation.by * vec4(select(1u, LANES, LANES_ARE_TAPS), 1u, 1u, 0u);
    return load(at, 0, bounds);
}

fn fold_share(span: Span, member: u32) -> Lanes {
    // An item past the last one is outside these, and so is empty.
    let end = min(span.first + span.count * params.walk.dilation.by + TILE - 1u, params.walk.size);
    let bounds = Span(span.first, end - span.first);
    var item = vec4(member, 0u, 0u, 0u);
    if !FLAT {
        item = digits(member, params.items);
    }
    var total = no_taps();
    var done = 0u;
    loop {
        let block_end = min(done + BLOCK * TEAM, params.item_count);
        var block = no_taps();
        loop {
            for (var ahead = 0u; ahead < TURN; ahead++) { // unrolled
                block = merge(block, load_item(bounds, item));
                item = advance(item);
            }
            done += TURN * TEAM;
            if done >= block_end { break; }
        }
        total = merge(total, block);
        if done >= params.item_count { break; }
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
