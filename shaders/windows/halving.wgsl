// Makes a workgroup's part of one level of a pyramid, from texels that are loaded or from those that were kept.

// One tap of the window of the texel `at`. Under BY_AREA, the first and the last of three are only partly in it.
fn role_shared_tap(level: u32, above: Part, at: vec2<u32>, tap: vec2<u32>, taps: vec2<u32>) -> Lanes {
    var accs = role_tap(level, above, 2u * at + tap);
    if BY_AREA && ROLE_MAY_BE_ODD {
        let outputs = size_of_level(level);
        let output = above.corner / 2u + at;
        let inside = select(select(outputs, output + 1u, tap == vec2(2u)), outputs - output, tap == vec2(0u));
        let shares = select(vec2(1.0), vec2<f32>(inside) / vec2<f32>(outputs), taps == vec2(3u));
        for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
            accs[lane] = scaled(accs[lane], shares.x * shares.y);
        }
    }
    return accs;
}

// A tap of the first two rows and columns. A level that is one texel wide or high has no second.
fn role_near_tap(level: u32, above: Part, at: vec2<u32>, tap: vec2<u32>, taps: vec2<u32>) -> Lanes {
    var accs = role_shared_tap(level, above, at, min(tap, taps - 1u), taps);
    if ROLE_MAY_BE_ODD && !REPEATS {
        for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
            accs[lane] = select(EMPTY, accs[lane], all(tap < taps));
        }
    }
    return accs;
}

fn halve_role(tile: vec2<u32>, level: u32, member: u32) {
    let part = part_of(tile, level);
    let above = part_of(tile, level - 1u);
    let taps = select(vec2(2u), min(2u + size_of_level(level - 1u) % 2u, size_of_level(level - 1u)), ROLE_MAY_BE_ODD);
    let per_row = 1.0 / f32(part.size.x);
    for (var number = member; number < part.size.x * part.size.y; number += GROUP_SIZE) {
        let row = u32(to_integer(floor((f32(number) + 0.5) * per_row)));
        let at = vec2(number - row * part.size.x, row);
        var accs = role_shared_tap(level, above, at, vec2(0u), taps);
        for (var tap = 1u; tap < 4u; tap++) { // unrolled
            accs = merge(accs, role_near_tap(level, above, at, vec2(tap % 2u, tap / 2u), taps));
        }
        // The rest of a third column and a third row.
        if ROLE_MAY_BE_ODD {
            let in_column = select(0u, taps.y, taps.x == 3u);
            for (var tap = 0u; tap < in_column + select(0u, min(taps.x, 2u), taps.y == 3u); tap++) {
                let third = select(vec2(tap - in_column, 2u), vec2(2u, tap), tap < in_column);
                accs = merge(accs, role_shared_tap(level, above, at, third, taps));
            }
        }
        finish_texel(accs, taps, level, part, at);
    }
}
