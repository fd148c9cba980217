// Windows of one size, a stride apart. Provides `role_window` and `role_outputs_over`.

fn role_window(output: vec4<u32>) -> Window {
    return Window(output * params.role.stride.by, params.role.taps);
}

// The outputs whose windows touch the elements from `first` to `last`.
fn role_outputs_over(first: vec4<u32>, last: vec4<u32>) -> Span {
    let reach = (params.role.taps - 1u) * params.role.dilation.by;
    let end = min(divide(last + params.role.before, params.role.stride) + 1u, params.role.outputs);
    let start = min(steps_between(reach, first + params.role.before, params.role.stride), end);
    return Span(start, end - start);
}
