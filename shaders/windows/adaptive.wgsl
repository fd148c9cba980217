// Windows that share an axis out among a given number of outputs.
// Provides `role_window` and `role_outputs_over`.

// floor(output * size / outputs), whose product wouldn't fit in 32 bits.
fn role_start(output: vec4<u32>) -> vec4<u32> {
    let low = output * params.role.fraction_high;
    let carry = vec4<u32>(low + multiply_high(output, params.role.fraction_low) < low);
    return output * params.role.stride.by + multiply_high(output, params.role.fraction_high) + carry;
}

fn role_window(output: vec4<u32>) -> Window {
    let start = role_start(output);
    let next = role_start(output + 1u);
    let straddles = next * params.role.outputs != (output + 1u) * params.role.size;
    return Window(start, next + vec4<u32>(straddles) - start);
}

// The outputs whose windows touch the elements from `first` to `last`. Adaptive windows are their
// own inverse with the two sizes swapped, and a gather's `walk` has them so.
fn role_outputs_over(first: vec4<u32>, last: vec4<u32>) -> Span {
    let start = walk_window(first).start;
    let end = walk_window(last);
    return Span(start, end.start + end.taps - start);
}
