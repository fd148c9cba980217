// The x axis of a large window, where runs lie end to end in memory and a GPU would read them
// badly. A TEAM of threads takes turns to copy a piece of a row into workgroup memory, each pools
// its run there, and they take turns to store the results. RUN is odd, so that neighbouring
// threads meet in no memory bank. Under dilation, DILATION neighbours interleave their runs.

// A line is the slot of its first tap.
alias Line = u32;

const X = vec4(1u, 0u, 0u, 0u);
// How many of a team's threads have a run.
const RUNNERS = TEAM / DILATION * DILATION;
// Each thread copies in LOADS times. With a COARSE core, it also leaves the totals of two runs of taps.
const TAP_SLOTS = GROUP_SIZE * LOADS * INPUT_LANES;
const SLOTS = TAP_SLOTS + select(0u, 2u * GROUP_SIZE, COARSE);

var<workgroup> stage: array<u32, SLOTS * ACC_WORDS>;

fn put(slot: u32, acc: Acc) {
    let cells = stow(acc);
    for (var word = 0u; word < ACC_WORDS; word++) { // unrolled
        stage[word * SLOTS + slot] = cells[word];
    }
}

fn tap_at(slot: vec4<u32>) -> Lanes {
    var cells = vec2(0u);
    for (var word = 0u; word < ACC_WORDS; word++) { // unrolled
        cells[word] = stage[word * SLOTS + slot.x];
    }
    return Lanes(unstow(cells));
}

fn fold_step(line: Line, start: u32) -> Lanes {
    return tap_at((line + start * DILATION) * X);
}

fn fold_taps(line: Line, start: u32, count: u32) -> Lanes {
    return fold_line((line + start * DILATION) * X, DILATION * X, count);
}

// A long core is one tap, the totals of the whole runs that follow it, and a few taps more.
fn fold_coarse_core(line: Line, totals: u32, runs: bool) -> Lanes {
    let whole_runs = params.walk.taps.x / RUN;
    for (var half = 0u; half < 2u; half++) {
        if runs {
            let last_slot = TAP_SLOTS - 1u - (RUN - 1u) * DILATION;
            put(totals + half * RUNNERS, fold_taps(min(line + half * RUNNERS * RUN, last_slot), 0u, RUN)[0]);
        }
    }
    workgroupBarrier();
    let rest = fold_taps(line, whole_runs * RUN, params.walk.taps.x - whole_runs * RUN);
    return merge(merge(fold_step(line, RUN - 1u), rest), fold_taps(totals, 1u, whole_runs - 1u));
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    // Threads past the end can't leave before the barriers, so they repeat the last team's work.
    let thread = params.first_thread + id.x;
    let member = local.x % TEAM;
    let piece = locate(min(thread, params.end_thread - 1u) / TEAM) * vec4(PIECE, 1u, 1u, 1u);
    let teams_slot = (local.x - member) * LOADS * INPUT_LANES;

    // The copy begins a little before the first tap, so that its loads are aligned if the rows are.
    let lead = (0u - params.walk.before.x) % INPUT_LANES;
    for (var n = 0u; n < LOADS; n++) { // unrolled
        let offset = (n * TEAM + member) * INPUT_LANES;
        let at = piece + (offset - lead - params.walk.before.x) * X;
        let taps = load(at, keep_row(at.x), true);
        for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
            put(teams_slot + offset + lane, taps[lane]);
        }
    }
    workgroupBarrier();

    let runner = min(member, RUNNERS - 1u);
    let first_slot = teams_slot + runner / DILATION * DILATION * RUN + runner % DILATION;
    var core: Lanes;
    if COARSE {
        core = fold_coarse_core(first_slot + lead, TAP_SLOTS + 2u * (local.x - member) + runner, member < RUNNERS);
    } else {
        core = fold_taps(first_slot + lead, RUN - 1u, params.walk.taps.x - (RUN - 1u));
    }
    let run = pool_run(first_slot + lead, core, params.walk.taps.x, 1u);
    workgroupBarrier();
    if member < RUNNERS {
        for (var n = 0u; n < RUN; n++) { // unrolled
            put(first_slot + n * DILATION, run[n][0]);
        }
    }
    workgroupBarrier();

    let end = select(0u, min(PIECE, params.written.x - piece.x), thread < params.end_thread);
    for (var offset = member * OUTPUT_LANES; offset < end; offset += TEAM * OUTPUT_LANES) {
        var results: Results;
        for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
            results[lane] = tap_at((teams_slot + offset + lane) * X)[0];
        }
        store_lanes(results, piece + offset * X, (1u << min(end - offset, OUTPUT_LANES)) - 1u);
    }
}
