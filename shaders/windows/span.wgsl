// Which taps of a window are inside the input. The rest of this folder is included twice: for the
// windows that a pass walks, and for those of the whole operation.
// Needs SPLIT, `walk_window` and `walk_taps_before`. Provides `span_of` and `steps_between`.

// `start` is in padded coordinates, which begin at the padding and so are never negative.
struct Window {
    start: vec4<u32>,
    taps: vec4<u32>,
}

// A box of taps that are all inside the input, or of outputs.
struct Span {
    first: vec4<u32>,
    count: vec4<u32>,
}

// How many times `divider` goes into the distance from `start` up to `end`, rounded up.
fn steps_between(start: vec4<u32>, end: vec4<u32>, divider: Divider) -> vec4<u32> {
    return select(vec4(0u), divide(end - start - 1u, divider) + 1u, end > start);
}

// The taps that go into `cell` of this pass's output: a window, or one part of it.
fn span_of(cell: vec4<u32>) -> Span {
    var output = cell;
    if SPLIT {
        output = divide(cell, params.parts);
    }
    let window = walk_window(output);
    var first = walk_taps_before(window, params.walk.before);
    var end = walk_taps_before(window, params.walk.before + params.walk.size);
    if SPLIT {
        first = min(first + (cell - output * params.parts.by) * params.chunk, end);
        end = min(first + params.chunk, end);
    }
    // An empty span could otherwise begin below zero.
    let corner = min(window.start + first * params.walk.dilation.by - params.walk.before, params.walk.size);
    return Span(corner, end - first);
}
