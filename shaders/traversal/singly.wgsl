// Medians and modes. Each output needs all of its own taps at once, so a thread makes its outputs one
// after another. It has as many as fill a word or a texel, so that no other thread writes part of one.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: EMPTY
//   accumulator/ or back/: Acc
//   accumulator/extreme: NAN_RANK
//   common/grid: locate
//   common/masks: keep_all
//   common/row: lane_offset
//   common/store: Results store
//   element/: INPUT_IS_FLOAT
//   order/: pick
//   source/: load
//   src/shader/: GROUP_SIZE IGNORE_NAN NODATA OUTPUT_LANES TILE WEIGHTED

// What is known of a window once its taps have been seen: how many count, and the range of their ranks.
struct Survey {
    count: u32,
    lowest: i32,
    highest: i32,
}

const NOTHING_SEEN = Survey(0u, 0x7fffffff, EMPTY.x);

// The rank of a tap, and whether it counts.
struct Tap {
    rank: i32,
    counts: bool,
}

fn tap_from(at: vec4<u32>, wanted: bool) -> Tap {
    let acc = load(at, keep_all(), wanted)[0];
    let rank = acc.x;
    if NODATA || IGNORE_NAN {
        return Tap(rank, rank > EMPTY.x + i32(!NODATA));
    } else if WEIGHTED {
        return Tap(rank, acc.y != EMPTY.y);
    } else {
        return Tap(rank, wanted);
    }
}

fn surveyed(survey: Survey, tap: Tap) -> Survey {
    return Survey(survey.count + u32(tap.counts), min(survey.lowest, select(0x7fffffff, tap.rank, tap.counts)), max(survey.highest, tap.rank));
}

// A window with nothing to count, or with a NaN that counts, gives what a maximum would.
fn is_settled(survey: Survey) -> bool {
    return (survey.count == 0u) | (INPUT_IS_FLOAT & (survey.highest == NAN_RANK));
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let corner = locate(thread) * TILE;
    var results: Results;
    var lane = 0u;
    loop {
        // Each result pushes the others down, so that no register is indexed.
        for (var earlier = 1u; earlier < OUTPUT_LANES; earlier++) { // unrolled
            results[earlier - 1u] = results[earlier];
        }
        results[OUTPUT_LANES - 1u] = Acc(pick(min(corner + lane_offset(lane), params.written - 1u)), 0);
        lane++;
        if lane == OUTPUT_LANES { break; }
    }
    store(results, corner);
}
