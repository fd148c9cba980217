// Taps with gaps between them.

// How many of a window's taps lie before the padded coordinate `edge`.
fn role_taps_before(window: Window, edge: vec4<u32>) -> vec4<u32> {
    return min(steps_between(window.start, edge, params.role.dilation), window.taps);
}

// An element before the window wraps around to far beyond it.
fn role_is_tap(window: Window, at: vec4<u32>) -> bool {
    let distance = at + params.role.before - window.start;
    let tap = min(divide(distance, params.role.dilation), window.taps - 1u);
    return all((tap * params.role.dilation.by).xyz == distance.xyz);
}

// On each axis, the next output whose window may have the element `at` as a tap. The windows that
// have it in a gap are skipped, by moving on until the last tap before it has reached it.
fn role_next_output(output: vec4<u32>, at: vec4<u32>) -> vec4<u32> {
    let distance = max(at + params.role.before - role_window(output).start, vec4(1u));
    let tap = divide(distance - 1u, params.role.dilation);
    return output + steps_between(tap * params.role.dilation.by, distance, params.role.stride);
}
