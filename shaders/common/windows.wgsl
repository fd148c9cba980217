// Where a window lies and which of its taps are inside the input.
// Needs WALK_SPACING and SPLIT. Provides `window_at`, `taps_before` and `span_of`.

const DENSE = 0u;
const DILATED = 1u;
const ADAPTIVE = 2u;

// `start` is in padded coordinates, which begin at the padding and so are never negative.
struct Window {
    start: vec4<u32>,
    taps: vec4<u32>,
}

// A box of taps, all inside the input.
struct Span {
    first: vec4<u32>,
    count: vec4<u32>,
}

// floor(output * size / outputs), whose product wouldn't fit in 32 bits.
fn adaptive_start(windows: Windows, output: vec4<u32>) -> vec4<u32> {
    let low = output * windows.fraction_high;
    let carry = vec4<u32>(low + multiply_high(output, windows.fraction_low) < low);
    return output * windows.stride.by + multiply_high(output, windows.fraction_high) + carry;
}

fn window_at(windows: Windows, spacing: u32, output: vec4<u32>) -> Window {
    if spacing != ADAPTIVE {
        return Window(output * windows.stride.by, windows.taps);
    }
    let start = adaptive_start(windows, output);
    let next = adaptive_start(windows, output + 1u);
    let straddles = next * windows.outputs != (output + 1u) * windows.size;
    return Window(start, next + vec4<u32>(straddles) - start);
}

// How many times `divider` goes into the distance from `start` up to `end`, rounded up.
fn steps_between(start: vec4<u32>, end: vec4<u32>, divider: Divider) -> vec4<u32> {
    return select(vec4(0u), divide(end - start - 1u, divider) + 1u, end > start);
}

// How many of a window's taps lie before the padded coordinate `edge`.
fn taps_before(windows: Windows, spacing: u32, window: Window, edge: vec4<u32>) -> vec4<u32> {
    if spacing == DILATED {
        return min(steps_between(window.start, edge, windows.dilation), window.taps);
    }
    return min(max(edge, window.start) - window.start, window.taps);
}

// The taps that go into `cell` of this pass's output: a window, or one part of it.
fn span_of(cell: vec4<u32>) -> Span {
    let walk = params.walk;
    let output = select(cell, divide(cell, params.parts), SPLIT);
    let window = window_at(walk, WALK_SPACING, output);
    var first = taps_before(walk, WALK_SPACING, window, walk.before);
    var end = taps_before(walk, WALK_SPACING, window, walk.before + walk.size);
    if SPLIT {
        first = min(first + (cell - output * params.parts.by) * params.chunk, end);
        end = min(first + params.chunk, end);
    }
    // An empty span could otherwise begin below zero.
    return Span(min(window.start + first * walk.dilation.by - walk.before, walk.size), end - first);
}
