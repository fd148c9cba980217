// What the sum of a window is divided by.
// Needs DIVIDE and WHOLE_SPACING. Provides `divisor_at` and `is_empty`.

const BY_ONE = 0u;
const BY_FIXED = 1u;
const BY_COUNTED = 2u;
const BY_TALLY = 3u;

// The low bits are for integer results, which must be exact.
struct Divisor {
    real: f32,
    low: u32,
}

fn taps_between(output: vec4<u32>, start: vec4<u32>, end: vec4<u32>) -> vec3<u32> {
    let window = window_at(params.whole, WHOLE_SPACING, output);
    let skipped = taps_before(params.whole, WHOLE_SPACING, window, start);
    return (taps_before(params.whole, WHOLE_SPACING, window, end) - skipped).xyz;
}

fn is_empty(output: vec4<u32>) -> bool {
    return any(taps_between(output, params.whole.before, params.whole.before + params.whole.size) == vec3(0u));
}

// `tally` is how many taps weren't NaN. An empty window's sum is zero, and is divided by 1.
fn divisor_at(output: vec4<u32>, tally: f32) -> Divisor {
    if DIVIDE == BY_COUNTED {
        let taps = max(taps_between(output, params.counted_start, params.counted_end), vec3(1u));
        let real = vec3<f32>(vec3<i32>(taps));
        return Divisor(real.x * real.y * real.z, taps.x * taps.y * taps.z);
    }
    if DIVIDE == BY_TALLY {
        return Divisor(max(tally, 1.0), 0u);
    }
    if DIVIDE == BY_FIXED {
        return Divisor(params.divisor, params.divisor_low);
    }
    return Divisor(1.0, 1u);
}
