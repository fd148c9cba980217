// A key's place in its list is the number of keys that beat it. A team of neighbouring threads counts those.

// Both numbers of a team are added up in one word.
var<workgroup> standings: array<atomic<u32>, GROUP_SIZE>;

struct Standing {
    place: u32,
    // How many of the list's keys are of peaks.
    peaks: u32,
}

fn standing_of(key: Key, list: u32, local: u32) -> Standing {
    let member = local & (params.team - 1u);
    atomicStore(&standings[local], 0u);
    workgroupBarrier();
    var counts = 0u;
    for (var number = member; number < params.search.keys; number += TURN * params.team) {
        for (var turn = 0u; turn < TURN; turn++) { // unrolled
            let other = read_key(number + turn * params.team, params.search.keys, list);
            counts += u32(beats(other, key)) + select(0u, 0x10000u, other.y != NO_PEAK.y);
        }
    }
    atomicAdd(&standings[local - member], counts);
    workgroupBarrier();
    let total = atomicLoad(&standings[local - member]);
    return Standing(total & 0xffffu, total >> 16u);
}

// The key and the list of a thread's team. Threads past the end can't leave before the barriers, so they repeat the last team's work.
fn locate_team(thread: u32) -> vec4<u32> {
    return locate(min(thread, params.end_thread - 1u) >> countTrailingZeros(params.team));
}
