// The winner of a box of any size, in one loop. Only places before `end` are read.

fn role_winner(corner: vec4<u32>, taps: vec4<u32>, end: vec4<u32>) -> Winner {
    let first = nearest_place(corner, end);
    let last = nearest_place(corner + taps - 1u, end);
    var winner = Winner(0u, first, false);
    var row = first;
    loop {
        for (var tap = 0u; tap < TURN; tap++) { // unrolled
            winner = meet(winner, vec4(min(row.x + tap, last.x), row.yzw));
        }
        let ends_row = row.x + TURN > last.x;
        let ends_plane = ends_row & (row.y == last.y);
        row.x = select(row.x + TURN, first.x, ends_row);
        row.y = select(row.y + u32(ends_row), first.y, ends_plane);
        row.z += u32(ends_plane);
        if row.z > last.z { break; }
    }
    return winner;
}
