// The winner of a box of ROLE_TAPS, in straight-line code. Only places before `end` are read.

fn role_winner(corner: vec4<u32>, taps: vec4<u32>, end: vec4<u32>) -> Winner {
    var winner = Winner(0u, nearest_place(corner, end), false);
    for (var tap = 0u; tap < ROLE_TAPS.x * ROLE_TAPS.y * ROLE_TAPS.z; tap++) { // unrolled
        let offset = vec4(tap % ROLE_TAPS.x, tap / ROLE_TAPS.x % ROLE_TAPS.y, tap / ROLE_TAPS.x / ROLE_TAPS.y, 0u);
        winner = meet(winner, nearest_place(corner + offset, end));
    }
    return winner;
}
