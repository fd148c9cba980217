// Taps with gaps between them. Provides `role_taps_before` and `role_is_tap`.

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
