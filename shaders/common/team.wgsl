// A TEAM of threads works on one cell of the grid. Its members are MEMBER_STEP threads apart in their workgroup.

// Threads past the end can't leave before the barriers, so they repeat the last team's work, and aren't `is_real`.
struct Seat {
    cell: vec4<u32>,
    member: u32,
    is_real: bool,
}

fn seat_of(id: u32, local: u32) -> Seat {
    let thread = params.first_thread + id;
    var team = thread / TEAM;
    if MEMBER_STEP > 1u {
        team = (thread - local) / TEAM + local % MEMBER_STEP;
    }
    let last = params.end_thread / TEAM - 1u;
    return Seat(locate(min(team, last)), local / MEMBER_STEP % TEAM, team <= last);
}
