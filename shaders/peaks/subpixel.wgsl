// The top of a peak is in the middle of the taps that equal it. If there are no others, it is that of a parabola
// along each axis. A peak in another piece of the input is left to that piece's pass.

fn is_in_piece(place: vec4<u32>) -> bool {
    let at = place - params.search.origin;
    return all((at >= params.search.first) & (at < params.search.end));
}

// It doesn't count if it is outside the input, or is left out.
fn tap_at(at: vec4<u32>) -> Winner {
    var tap = meet(Winner(0u, at, false), nearest_place(at, params.search.size));
    tap.counts &= all(at < params.search.size) & ((tap.rank != 0u) | !INPUT_IS_FLOAT);
    return tap;
}

// An eighth of how far a tap falls short of the peak, so that two can be added and divided by.
fn fall_to(tap: Winner, key: Key) -> f32 {
    if INPUT_IS_FLOAT {
        return abs(0.125 * input_decode(bits_of(key)) - 0.125 * input_decode(bits_of(Key(tap.rank, 0u))));
    } else {
        return f32(key.x - tap.rank);
    }
}

fn top_of_parabola(at: vec4<u32>, step: vec4<u32>, key: Key) -> f32 {
    let before = tap_at(at - step);
    let after = tap_at(at + step);
    let falls = vec2(fall_to(before, key), fall_to(after, key));
    // It is neither 0 nor infinite.
    let is_normal = (bitcast<u32>(falls.x + falls.y) & 0x7fffffffu) - 0x800000u < 0x7f000000u;
    let is_in_window = dot(step, params.search.side.by) > 1u;
    return select(0.0, 0.5 * (falls.x - falls.y) / (falls.x + falls.y), before.counts & after.counts & is_normal & is_in_window);
}

fn offset_of(place: vec4<u32>, key: Key) -> vec3<f32> {
    let at = place - params.search.origin;
    let top = vec3(
        top_of_parabola(at, vec4(1u, 0u, 0u, 0u), key),
        top_of_parabola(at, vec4(0u, 1u, 0u, 0u), key),
        top_of_parabola(at, vec4(0u, 0u, 1u, 0u), key),
    );
    let radius = params.search.side.by - 1u;
    // The sums of the equal taps' places in the window, and their number.
    var equal = vec4(0u);
    var row = vec3(0u);
    loop {
        for (var turn = 0u; turn < TURN; turn++) { // unrolled
            let inside = row + vec3(turn, 0u, 0u);
            let tap = tap_at(at + vec4(inside, 0u) - radius);
            equal += select(vec4(0u), vec4(inside, 1u), tap.counts & (tap.rank == key.x) & (inside.x <= 2u * radius.x));
        }
        let ends_row = row.x + TURN > 2u * radius.x;
        let ends_plane = ends_row & (row.y == 2u * radius.y);
        row = vec3(select(row.x + TURN, 0u, ends_row), select(row.y + u32(ends_row), 0u, ends_plane), row.z + u32(ends_plane));
        if row.z > 2u * radius.z { break; }
    }
    return select(top, vec3<f32>(bitcast<vec3<i32>>(equal.xyz - equal.w * radius.xyz)) / f32(equal.w), equal.w > 1u);
}
