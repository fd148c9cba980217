// What the sum of a window is divided by: a fixed number, unless COUNTED or TALLIED.

// The low bits are for integer results, which must be exact.
struct Divisor {
    real: f32,
    low: u32,
}

fn taps_between(output: vec4<u32>, start: vec4<u32>, end: vec4<u32>) -> vec3<u32> {
    let window = whole_window(output);
    return (whole_taps_before(window, end) - whole_taps_before(window, start)).xyz;
}

fn is_empty(output: vec4<u32>) -> bool {
    if EMPTY_BY_TALLY {
        return read_mask(min(output, params.whole.outputs - 1u))[0] == 0u;
    } else {
        return any(taps_between(output, params.whole.before, params.whole.before + params.whole.size) == vec3(0u));
    }
}

// `tally` is how many taps weren't missing, or their weight. An empty window's sum is zero, and is divided by 1.
fn divisor_at(output: vec4<u32>, tally: f32) -> Divisor {
    if COUNTED {
        let taps = max(taps_between(output, params.counted_start, params.counted_end), vec3(1u));
        let real = vec3<f32>(vec3<i32>(taps));
        return Divisor(real.x * real.y * real.z, taps.x * taps.y * taps.z);
    } else {
        return Divisor(select(params.divisor, select(1.0, tally, tally > 0.0), TALLIED), params.divisor_low);
    }
}
