// A block's side is one more than a window's radius, so only its own winner can be a peak (Neubeck and
// Van Gool). The window of that one element is searched, and only if the element is good enough to matter.

struct Winner {
    rank: u32,
    at: vec4<u32>,
    // Whether any tap has counted. An integer's rank can't say that it doesn't.
    counts: bool,
}

// Taps come in row-major order, so the first of those that tie stays. It does no harm to meet one twice.
fn meet(winner: Winner, at: vec4<u32>) -> Winner {
    let bits = read_element(at);
    let rank = rank_of(bits);
    if NODATA || HAS_WEIGHTS {
        let is_nodata = NODATA & (((bits ^ params.nodata) & params.nodata_compared) == 0u);
        let wins = (bitcast<i32>(weight_at(at)) > 0) & !is_nodata & ((rank > winner.rank) | !winner.counts);
        return Winner(select(winner.rank, rank, wins), select(winner.at, at, wins), winner.counts | wins);
    } else {
        return Winner(max(rank, winner.rank), select(winner.at, at, rank > winner.rank), true);
    }
}

// The place that is nearest to `at` among those before `end`.
fn nearest_place(at: vec4<u32>, end: vec4<u32>) -> vec4<u32> {
    return vec4(nearest(at.x, end.x), nearest(at.y, end.y), nearest(at.z, end.z), at.w);
}

// The corner of a cell's first block. Cells take turns with `pitch` of their neighbours.
fn corner_of(cell: vec4<u32>) -> vec4<u32> {
    let turn = cell & (params.search.pitch - 1u);
    return params.search.first + ((cell - turn) * params.search.blocks + turn) * params.search.side.by;
}

// From one block of a cell to the next.
fn block_step() -> vec4<u32> {
    return select(vec4(0u), params.search.pitch * params.search.side.by, params.search.blocks > vec4(1u));
}

fn blocks_in_a_cell() -> u32 {
    return params.search.blocks.x * params.search.blocks.y * params.search.blocks.z;
}

// The peak of the block at `corner` if it has one that beats `best`, and otherwise `best`.
fn with_block(best: Key, corner: vec4<u32>) -> Key {
    let side = params.search.side.by;
    let winner = block_winner(corner, side, params.search.end);
    let key = Key(winner.rank, ~dot(winner.at + params.search.origin, params.position_stride));
    if winner.counts & (key.x >= params.search.least) & beats(key, best) & all(corner < params.search.end) {
        let rival = window_winner(winner.at + 1u - side, 2u * side - 1u, params.search.size);
        return select(best, key, all(rival.at == winner.at));
    }
    return best;
}
