// Windows that share an axis out among a given number of outputs.

// floor(share * shared_size / shares), whose product wouldn't fit in 32 bits.
fn role_start(share: vec4<u32>) -> vec4<u32> {
    var start = share;
    for (var axis = 0u; axis < 3u; axis++) { // unrolled
        let low = share[axis] * params.role.fraction_high[axis];
        let carry = u32(low + multiply_high(share[axis], params.role.fraction_low[axis]) < low);
        let whole = share[axis] * params.role.stride.by[axis];
        start[axis] = whole + multiply_high(share[axis], params.role.fraction_high[axis]) + carry;
    }
    return start;
}

fn role_window(output: vec4<u32>) -> Window {
    let share = params.role.first_share + output;
    let start = role_start(share);
    let next = role_start(share + 1u);
    let straddles = next * params.role.shares != (share + 1u) * params.role.shared_size;
    return Window(start - params.role.origin, next + vec4<u32>(straddles) - start);
}
