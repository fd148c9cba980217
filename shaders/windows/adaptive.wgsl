// Windows that share an axis out among a given number of outputs.
// Provides `role_window` and `role_outputs_over`.

// floor(share * shared_size / shares), whose product wouldn't fit in 32 bits.
fn role_start(share: vec4<u32>) -> vec4<u32> {
    let low = share * params.role.fraction_high;
    let carry = vec4<u32>(low + multiply_high(share, params.role.fraction_low) < low);
    return share * params.role.stride.by + multiply_high(share, params.role.fraction_high) + carry;
}

fn role_window(output: vec4<u32>) -> Window {
    let share = params.role.first_share + output;
    let start = role_start(share);
    let next = role_start(share + 1u);
    let straddles = next * params.role.shares != (share + 1u) * params.role.shared_size;
    return Window(start - params.role.origin, next + vec4<u32>(straddles) - start);
}

// The outputs whose windows touch the elements from `first` to `last`. Adaptive windows are their
// own inverse with the two sizes swapped, and a gather's `walk` has them so.
fn role_outputs_over(first: vec4<u32>, last: vec4<u32>) -> Span {
    let start = walk_window(first).start;
    let end = walk_window(last);
    return Span(start, end.start + end.taps - start);
}
