// One axis of a large window, whose unit vector is AXIS (van Herk; Gil and Werman). A thread makes a
// RUN of outputs whose windows share a core, so each is a suffix of the taps before the core, the
// core, and a prefix of the taps after it. Nothing is ever subtracted, so sums leave no residue.
// The runs of a TEAM follow on from each other, and its members share the work of a long core.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: combine
//   common/grid: anchor divide
//   common/lanes: Lanes as_lanes as_results merge
//   common/line: fold_line
//   common/masks: keep_all
//   common/numbers: excess nearest
//   common/store: lanes_inside store_lanes
//   common/team: seat_of
//   source/: load
//   src/shader/: AXIS DILATED GROUP_SIZE LANES MEMBER_STEP REPEATS RUN STRIDED TEAM TEAM_LEVELS TILE
//   windows/: walk_taps_before walk_window
//   windows/window: Window

// The taps of a thread's windows, numbered from the first window's first. Those before number
// `first`, and from `end` on, are outside the input.
struct Line {
    origin: vec4<u32>,
    direction: vec4<u32>,
    first: u32,
    end: u32,
}

fn line_of(output: vec4<u32>) -> Line {
    let endless = Window(walk_window(output).start, vec4(0xffffffffu));
    let first = dot(walk_taps_before(endless, params.walk.before), AXIS);
    let end = dot(walk_taps_before(endless, params.walk.before + params.walk.size), AXIS);
    let origin = select(output, endless.start - params.walk.before, AXIS == vec4(1u));
    return Line(origin, AXIS * select(vec4(1u), params.walk.dilation.by, DILATED), first, end);
}

fn tap_at(at: vec4<u32>) -> Lanes {
    return as_lanes(load(at, keep_all(), true));
}

fn fold_taps(line: Line, start: u32, end: u32) -> Lanes {
    let first = clamp(start, line.first, line.end);
    return fold_line(line.origin + first * line.direction, line.direction, clamp(end, line.first, line.end) - first);
}

// The taps by which one window leads the next, from number `start`.
fn fold_step(line: Line, start: u32) -> Lanes {
    if STRIDED {
        return fold_taps(line, start, start + params.run_step);
    } else {
        let wanted = dot(line.origin + start * line.direction, AXIS);
        let inside = nearest(wanted, dot(params.walk.size, AXIS));
        let at = select(line.origin, vec4(inside), AXIS == vec4(1u));
        return as_lanes(load(at, keep_all(), REPEATS | (inside == wanted)));
    }
}

// For each member: what the members before it take from its group, and what those after it do.
var<workgroup> offers: array<array<Lanes, 2>, select(1u, GROUP_SIZE, TEAM > 1u)>;

// A member's core has the `head` of each later run, the team's own core, and the `tail` of each earlier run. Groups of
// members, twice as large each time, tell their neighbours what they have.
fn fold_shared_core(line: Line, member: u32, local: u32, head: Lanes, tail: Lanes) -> Lanes {
    let run = RUN * select(1u, params.run_step, STRIDED);
    let first = clamp((TEAM - member) * run, line.first, line.end) + member;
    let end = clamp(dot(params.walk.taps, AXIS) - member * run, line.first, line.end);
    var core = fold_line(line.origin + first * line.direction, TEAM * line.direction, (excess(end, first) + TEAM - 1u) / TEAM);
    var own = array(merge(head, core), merge(tail, core));
    for (var level = 0u; level < TEAM_LEVELS; level++) { // unrolled
        offers[local] = own;
        workgroupBarrier();
        let other = offers[local ^ (MEMBER_STEP << level)];
        workgroupBarrier();
        let is_earlier = (member >> level) % 2u == 0u;
        for (var lane = 0u; lane < LANES; lane++) { // unrolled
            core[lane] = combine(core[lane], select(other[1][lane], other[0][lane], is_earlier));
        }
        own = array(merge(own[0], other[0]), merge(own[1], other[1]));
    }
    return core;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    let seat = seat_of(id.x, local.x);
    if TEAM == 1u {
        if !seat.is_real {
            return;
        }
    }
    // Under dilation, `pitch` teams interleave their outputs.
    let cell = seat.cell * TILE;
    let pitch = AXIS * select(vec4(1u), params.pitch.by, DILATED);
    let output = cell + (select(cell, divide(cell, params.pitch), DILATED) * (TEAM * RUN - 1u) + seat.member * RUN) * pitch;
    anchor(select(output, vec4(0u), AXIS == vec4(1u)), output);

    let line = line_of(output);
    let taps = dot(params.walk.taps, AXIS);
    let step = select(1u, params.run_step, STRIDED);
    var suffixes: array<Lanes, RUN>;
    if TEAM == 1u {
        suffixes[RUN - 1u] = fold_taps(line, (RUN - 1u) * step, taps);
    } else {
        suffixes[RUN - 1u] = fold_step(line, (RUN - 1u) * step);
    }
    for (var back = 1u; back < RUN; back++) { // unrolled
        let n = RUN - 1u - back;
        suffixes[n] = merge(fold_step(line, n * step), suffixes[n + 1u]);
    }
    var prefix = fold_step(line, taps);
    for (var n = 1u; n < RUN; n++) { // unrolled
        suffixes[n] = merge(suffixes[n], prefix);
        if n + 1u < RUN || TEAM > 1u {
            prefix = merge(prefix, fold_step(line, taps + n * step));
        }
    }
    if TEAM > 1u {
        let core = fold_shared_core(line, seat.member, local.x, suffixes[0], prefix);
        for (var n = 0u; n < RUN; n++) { // unrolled
            suffixes[n] = merge(suffixes[n], core);
        }
    }
    let wanted = select(0u, lanes_inside(output), seat.is_real);
    for (var n = 0u; n < RUN; n++) { // unrolled
        let at = output + n * pitch;
        store_lanes(as_results(suffixes[n]), at, select(0u, wanted, dot(at, AXIS) < dot(params.written, AXIS)));
    }
}
