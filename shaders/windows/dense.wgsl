// Taps that are neighbours.

// How many of a window's taps lie before the padded coordinate `edge`.
fn role_taps_before(window: Window, edge: vec4<u32>) -> vec4<u32> {
    return min(max(edge, window.start) - window.start, window.taps);
}

// An element before the window wraps around to far beyond it.
fn role_is_tap(window: Window, at: vec4<u32>) -> bool {
    return all((at + params.role.before - window.start).xyz < window.taps.xyz);
}

// On each axis, the next output whose window may have the element `at` as a tap.
fn role_next_output(output: vec4<u32>, at: vec4<u32>) -> vec4<u32> {
    return output + 1u;
}
