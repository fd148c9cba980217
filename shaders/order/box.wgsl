// The taps of a whole window, of which some may be in the padding, or left out by a footprint if it is STENCILLED.

fn first_tap(output: vec4<u32>) -> vec4<u32> {
    return output * params.walk.stride.by - params.walk.before;
}

fn tap_in_box(first: vec4<u32>, tap: vec4<u32>, taps: vec4<u32>) -> Tap {
    let wanted = first + tap * params.walk.dilation.by;
    let size = params.walk.size;
    var at = wanted;
    if CLIPPED {
        at = vec4(nearest(at.x, size.x), nearest(at.y, size.y), nearest(at.z, size.z), at.w);
    }
    var counts = !CLIPPED || all(at == wanted);
    if STENCILLED {
        let number = (tap.z * taps.y + tap.y) * taps.x + tap.x;
        counts &= (table_word(number / 32u) >> (number % 32u)) % 2u == 1u;
    }
    return tap_from(at, counts);
}
