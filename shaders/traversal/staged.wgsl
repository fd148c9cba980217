// The x axis of a large window, where runs lie end to end in memory and a GPU would read them
// badly. A team of threads takes turns to copy a piece of a row into workgroup memory, each pools
// its RUN there, and they take turns to store the results. A run is pooled as in `separable.wgsl`.
//
// Every index into workgroup memory gets a bounds check, so elements go through it in quads of four.
// A window's taps are LANES elements apart, and a thread makes all LANES windows of each pixel.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: stow unstow
//   common/grid: anchor locate
//   common/lanes: Lanes merge no_taps
//   common/line: fold_line
//   common/masks: Taps keep_row
//   common/store: Results store_lanes
//   source/: load
//   src/shader/: ACC_WORDS COARSE GROUP_SIZE LANES LOADS RUN

const X = vec4(1u, 0u, 0u, 0u);
// Four neighbouring taps of each lane. They fill LANES quads.
alias Group = array<Lanes, 4>;
const GROUPS = RUN / 4u;
const QUADS = GROUPS * LANES;

// Runs that are a multiple of four quads apart would meet in memory banks, so they get gaps between them.
const HAS_GAPS = QUADS % 4u == 0u;
const STAGED_RUNS = GROUP_SIZE * LOADS / QUADS;
const SLOTS = GROUP_SIZE * LOADS + u32(HAS_GAPS) * STAGED_RUNS;

var<workgroup> stage: array<vec4<u32>, SLOTS * ACC_WORDS>;
// For a COARSE core: the total of each run of taps.
var<workgroup> totals: array<Lanes, select(1u, STAGED_RUNS, COARSE)>;

fn slot_of(quad: u32) -> u32 {
    return select(quad, quad + quad / QUADS, HAS_GAPS);
}

fn put(quad: u32, accs: Taps) {
    let cells = array(stow(accs[0]), stow(accs[1]), stow(accs[2]), stow(accs[3]));
    for (var word = 0u; word < ACC_WORDS; word++) { // unrolled
        stage[word * SLOTS + slot_of(quad)] = vec4(cells[0][word], cells[1][word], cells[2][word], cells[3][word]);
    }
}

fn take(quad: u32) -> Results {
    var words: array<vec4<u32>, 2>;
    for (var word = 0u; word < ACC_WORDS; word++) { // unrolled
        words[word] = stage[word * SLOTS + slot_of(quad)];
    }
    var accs: Results;
    for (var n = 0u; n < 4u; n++) { // unrolled
        accs[n] = unstow(vec2(words[0][n], words[1][n]));
    }
    return accs;
}

fn take_group(first_quad: u32) -> Group {
    var group: Group;
    for (var quad = 0u; quad < LANES; quad++) { // unrolled
        let accs = take(first_quad + quad);
        for (var n = 4u * quad; n < 4u * quad + 4u; n++) { // unrolled
            group[n / LANES][n % LANES] = accs[n % 4u];
        }
    }
    return group;
}

fn fold_group(first_quad: u32) -> Lanes {
    let group = take_group(first_quad);
    return merge(merge(merge(group[0], group[1]), group[2]), group[3]);
}

// A line of a COARSE core is of totals.
fn tap_at(run: vec4<u32>) -> Lanes {
    return totals[run.x];
}

// The totals of the whole runs in a core. Every thread of the team adds up a few runs first.
fn fold_whole_runs(teams_quad: u32, member: u32, runner: u32) -> Lanes {
    let teams_runs = params.team * LOADS / QUADS;
    let teams_total = teams_quad / QUADS;
    for (var run = member; run < teams_runs; run += params.team) {
        var total = no_taps();
        for (var group = 0u; group < GROUPS; group++) { // unrolled
            total = merge(total, fold_group(teams_quad + run * QUADS + group * LANES));
        }
        totals[teams_total + run] = total;
    }
    workgroupBarrier();
    return fold_line((teams_total + runner + 1u) * X, X, params.walk.taps.x / RUN - 1u);
}

// The run's windows begin at `first_quad`. `core` has their taps from number RUN up to group `next_group`.
fn pool_run(first_quad: u32, core: Lanes, next_group: u32) -> array<Lanes, RUN> {
    let tail_quad = first_quad + params.walk.taps.x / 4u * LANES;
    var suffix = core;
    for (var quad = first_quad + next_group * LANES; quad < tail_quad; quad += LANES) {
        suffix = merge(suffix, fold_group(quad));
    }
    var run: array<Lanes, RUN>;
    for (var back = 1u; back < GROUPS + 1u; back++) { // unrolled
        let group = take_group(first_quad + (GROUPS - back) * LANES);
        for (var n = 1u; n < 5u; n++) { // unrolled
            suffix = merge(group[4u - n], suffix);
            run[4u * (GROUPS - back) + 4u - n] = suffix;
        }
    }
    // Prefix `n` is of the first `n` taps after the core, which ends with its last whole group.
    var prefixes: array<Lanes, RUN + 5u>;
    prefixes[0] = no_taps();
    for (var number = 0u; number < GROUPS + 1u; number++) { // unrolled
        let group = take_group(tail_quad + number * LANES);
        for (var n = 4u * number; n < 4u * number + 4u; n++) { // unrolled
            prefixes[n + 1u] = merge(prefixes[n], group[n % 4u]);
        }
    }
    // Window `n` needs prefix `n + taps % 4`. Registers can't be indexed, so they move down a bit at a time.
    for (var bit = 1u; bit < 3u; bit++) { // unrolled
        for (var n = 0u; n < RUN + 4u - 2u * bit; n++) { // unrolled
            for (var lane = 0u; lane < LANES; lane++) { // unrolled
                prefixes[n][lane] = select(prefixes[n][lane], prefixes[n + bit][lane], (params.walk.taps.x & bit) != 0u);
            }
        }
    }
    for (var n = 0u; n < RUN; n++) { // unrolled
        run[n] = merge(run[n], prefixes[n]);
    }
    return run;
}

// All of the loads are begun before the first is needed, so that their delays overlap.
fn copy_in(piece: vec4<u32>, teams_quad: u32, member: u32) {
    var loaded: array<Taps, LOADS>;
    for (var n = 0u; n < LOADS; n++) { // unrolled
        let at = piece + (4u * (n * params.team + member) - params.walk.before.x) * X;
        loaded[n] = load(at, keep_row(at.x), true);
    }
    for (var n = 0u; n < LOADS; n++) { // unrolled
        put(teams_quad + n * params.team + member, loaded[n]);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    // Threads past the end can't leave before the barriers, so they repeat the last team's work.
    let thread = params.first_thread + id.x;
    let member = local.x & (params.team - 1u);
    let length = params.runners * RUN * LANES;
    let piece = locate(min(thread, params.end_thread - 1u) >> countTrailingZeros(params.team)) * vec4(length, 1u, 1u, 1u);
    anchor(piece, piece);
    let teams_quad = (local.x - member) * LOADS;
    copy_in(piece, teams_quad, member);
    workgroupBarrier();

    let runner = min(member, params.runners - 1u);
    let first_quad = teams_quad + runner * QUADS;
    var core = no_taps();
    var next_group = GROUPS;
    if COARSE {
        core = fold_whole_runs(teams_quad, member, runner);
        next_group = params.walk.taps.x / RUN * GROUPS;
    }
    let run = pool_run(first_quad, core, next_group);
    workgroupBarrier();
    if member < params.runners {
        for (var quad = 0u; quad < QUADS; quad++) { // unrolled
            var accs: Taps;
            for (var n = 4u * quad; n < 4u * quad + 4u; n++) { // unrolled
                accs[n % 4u] = run[n / LANES][n % LANES];
            }
            put(first_quad + quad, accs);
        }
    }
    workgroupBarrier();

    let end = select(0u, min(length, params.written.x - piece.x), thread < params.end_thread);
    var offset = 4u * member;
    if offset < end {
        loop {
            store_lanes(take(teams_quad + offset / 4u), piece + offset * X, (1u << min(end - offset, 4u)) - 1u);
            offset += 4u * params.team;
            if offset >= end { break; }
        }
    }
}
