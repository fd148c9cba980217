// The x axis of a large window, where runs lie end to end in memory and a GPU would read them
// badly. A TEAM of threads takes turns to copy a piece of a row into workgroup memory, each pools
// its run there, and they take turns to store the results. RUN is odd, so that neighbouring
// threads meet in no memory bank.
// Needs TEAM, LOADS, ACC_WORDS, `pool_run`, `load` and `store`. Provides `tap_at`.

const SLOTS = GROUP_SIZE * LOADS;

var<workgroup> stage: array<u32, SLOTS * LANES * ACC_WORDS>;

fn put(slot: u32, accs: Lanes) {
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        for (var word = 0u; word < ACC_WORDS; word++) { // unrolled
            stage[(lane * ACC_WORDS + word) * SLOTS + slot] = bitcast<u32>(accs[lane][word]);
        }
    }
}

fn tap_at(slot: vec4<u32>, wanted: bool) -> Lanes {
    var accs: Lanes;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        var words = vec2(0u);
        for (var word = 0u; word < ACC_WORDS; word++) { // unrolled
            words[word] = stage[(lane * ACC_WORDS + word) * SLOTS + slot.x];
        }
        accs[lane] = select(EMPTY, bitcast<Acc>(words), wanted);
    }
    return accs;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    const X = vec4(1u, 0u, 0u, 0u);
    // Threads past the end can't leave before the barriers, so they work and store nothing.
    let thread = params.first_thread + id.x;
    let member = local % TEAM;
    let output = locate(thread / TEAM) * vec4(TEAM * RUN, TILE.yzw) + member * X;
    let teams_slot = (local - member) * LOADS;

    for (var n = 0u; n < LOADS; n++) { // unrolled
        put(teams_slot + n * TEAM + member, load(output + n * TEAM * X - params.walk.before, 0, whole_input()));
    }
    workgroupBarrier();
    let run = pool_run(Line((teams_slot + member * RUN) * X, X, 0u, SLOTS));
    workgroupBarrier();
    for (var n = 0u; n < RUN; n++) { // unrolled
        put(teams_slot + member * RUN + n, run[n]);
    }
    workgroupBarrier();
    if thread < params.end_thread {
        for (var n = 0u; n < RUN; n++) { // unrolled
            store(tap_at((teams_slot + n * TEAM + member) * X, true), output + n * TEAM * X, 0u);
        }
    }
}
