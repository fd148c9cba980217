// Global and large disjoint windows. A TEAM of threads takes turns at a window's
// loads, then combines its totals as a tree. A huge window is cut into parts for a later pass.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: combine
//   common/grid: anchor digits
//   common/lanes: Lanes as_results merge no_taps
//   common/masks: keep_all keep_lanes
//   common/store: store
//   common/team: seat_of
//   source/: load
//   src/shader/: BLOCK BLOCKED FLAT GROUP_SIZE INPUT_LANES LANES MEMBER_STEP TEAM TEAM_LEVELS TILE TURN
//   windows/span: span_of
//   windows/window: Span

// Where a load has more lanes than a thread has outputs, it covers several taps along x.
const TAPS_PER_LOAD = INPUT_LANES / LANES;

var<workgroup> totals: array<Lanes, GROUP_SIZE>;

// From one of a member's loads to its next, counting like an odometer. A FLAT window is one row.
fn advance(item: vec4<u32>) -> vec4<u32> {
    if FLAT {
        return item + vec4(TEAM, 0u, 0u, 0u);
    } else {
        var next = item + params.team_digits;
        next += select(vec4(0u), vec4(0u - params.items.by.x, 1u, 0u, 0u), next.x >= params.items.by.x);
        return next + select(vec4(0u), vec4(0u, 0u - params.items.by.y, 1u, 0u), next.y >= params.items.by.y);
    }
}

// An item past the end of the span is read from its start, and is empty.
fn fold_item(span: Span, item: vec4<u32>) -> Lanes {
    let tap = item * vec4(TAPS_PER_LOAD, 1u, 1u, 0u);
    let inside = all(tap.xyz < span.count.xyz);
    let at = span.first + select(vec4(0u), tap, inside) * params.walk.dilation.by;
    var mask = keep_all();
    if TAPS_PER_LOAD > 1u {
        mask = keep_lanes(0u, min(span.count.x - tap.x, TAPS_PER_LOAD) * LANES);
    }
    let taps = load(at, mask, inside);
    var total: Lanes;
    for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
        if lane < LANES {
            total[lane % LANES] = taps[lane];
        } else {
            total[lane % LANES] = combine(total[lane % LANES], taps[lane]);
        }
    }
    return total;
}

// Combines a member's loads, from `item`, until the team has made `count`.
fn fold_items(span: Span, item: ptr<function, vec4<u32>>, count: u32) -> Lanes {
    var total = no_taps();
    var done = 0u;
    loop {
        for (var ahead = 0u; ahead < TURN; ahead++) { // unrolled
            total = merge(total, fold_item(span, *item));
            *item = advance(*item);
        }
        done += TURN * TEAM;
        if done >= count { break; }
    }
    return total;
}

fn fold_member(span: Span, member: u32) -> Lanes {
    var item = vec4(member, 0u, 0u, 0u);
    if !FLAT && TEAM > 1u {
        item = digits(member, params.items);
    }
    if BLOCKED {
        var total = no_taps();
        var done = 0u;
        loop {
            total = merge(total, fold_items(span, &item, min(params.item_count - done, BLOCK * TEAM)));
            done += BLOCK * TEAM;
            if done >= params.item_count { break; }
        }
        return total;
    } else {
        return fold_items(span, &item, params.item_count);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    let seat = seat_of(id.x, local.x);
    let member = seat.member;
    let cell = seat.cell * TILE;
    let span = span_of(cell);
    anchor(span.first, cell);

    var total = fold_member(span, member);
    for (var level = 0u; level < TEAM_LEVELS; level++) { // unrolled
        let half = TEAM >> (level + 1u);
        if member / half == 1u {
            totals[local.x] = total;
        }
        workgroupBarrier();
        if member < half {
            total = merge(total, totals[local.x + half * MEMBER_STEP]);
        }
    }
    if member == 0u && seat.is_real {
        store(as_results(total), cell);
    }
}
