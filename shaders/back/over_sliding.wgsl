// From elements to the sliding windows that they are in.

// The outputs whose windows touch the elements from `first` to `last`.
fn outputs_over(first: vec4<u32>, last: vec4<u32>) -> Span {
    let reach = (params.whole.taps - 1u) * params.whole.dilation.by;
    let end = min(divide(last + params.whole.before, params.whole.stride) + 1u, params.whole.outputs);
    let start = min(steps_between(reach, first + params.whole.before, params.whole.stride), end);
    return Span(start, end - start);
}
