// A large window has too many taps to keep, so they are read again and again, and counted.

// From one tap to the next, counting like an odometer. After the last, z is past the end.
fn next_tap(tap: vec4<u32>, span: Span) -> vec4<u32> {
    var next = tap + vec4(1u, 0u, 0u, 0u);
    next = select(next, vec4(0u, next.y + 1u, next.zw), next.x >= span.count.x);
    return select(next, vec4(0u, 0u, next.z + 1u, 0u), next.y >= span.count.y);
}

fn tap_of(span: Span, tap: vec4<u32>) -> Tap {
    if STENCILLED {
        return tap_in_box(span.first, tap, span.count);
    } else {
        return tap_from(span.first + tap * params.walk.dilation.by, true);
    }
}

// Each reading counts the taps below seven ranks, and keeps the eighth of the range that has the tap at `place`.
fn rank_at(span: Span, survey: Survey, place: u32) -> i32 {
    var low = bitcast<u32>(survey.lowest);
    var range = bitcast<u32>(survey.highest) - low;
    while range > 0u {
        let width = range / 8u + 1u;
        var below: array<u32, 7>;
        var tap = vec4(0u);
        loop {
            let found = tap_of(span, tap);
            for (var n = 0u; n < 7u; n++) { // unrolled
                below[n] += u32(found.counts & (found.rank <= bitcast<i32>(low + min((n + 1u) * width - 1u, range))));
            }
            tap = next_tap(tap, span);
            if tap.z >= span.count.z { break; }
        }
        var skipped = 0u;
        for (var n = 0u; n < 7u; n++) { // unrolled
            skipped += select(0u, width, below[n] <= place);
            below[n] = 0u;
        }
        low += skipped;
        range = min(range - skipped, width - 1u);
    }
    return bitcast<i32>(low);
}

// Each reading counts one value and finds the next above it. It ends when too few taps are left to win.
fn mode_of(span: Span, survey: Survey) -> i32 {
    var value = survey.lowest;
    var best = value;
    var most = 0u;
    var left = survey.count;
    while left > most {
        var count = 0u;
        var next = survey.highest;
        var tap = vec4(0u);
        loop {
            let found = tap_of(span, tap);
            let rank = found.rank;
            count += u32(found.counts & (rank == value));
            next = select(next, min(next, rank), rank > value);
            tap = next_tap(tap, span);
            if tap.z >= span.count.z { break; }
        }
        best = select(best, value, count > most);
        most = max(most, count);
        left -= count;
        value = next;
    }
    return best;
}

fn pick(output: vec4<u32>) -> Acc {
    var span = span_of(output);
    if STENCILLED {
        span = Span(first_tap(output), params.walk.taps);
    }
    var survey = NOTHING_SEEN;
    if all(span.count.xyz > vec3(0u)) {
        var tap = vec4(0u);
        loop {
            survey = surveyed(survey, tap_of(span, tap));
            tap = next_tap(tap, span);
            if tap.z >= span.count.z { break; }
        }
    }
    let place = place_among(survey.count);
    var ranks = vec2(survey.highest);
    if !is_settled(survey) {
        if MODE {
            ranks.x = mode_of(span, survey);
        } else {
            ranks.x = rank_at(span, survey, place.x);
        }
        if BETWEEN {
            if place.y > 0u {
                ranks.y = rank_at(span, survey, place.x + 1u);
            }
        }
    }
    return picked(ranks, place.y, is_settled(survey));
}
