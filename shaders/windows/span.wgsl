// Which taps of a window are inside the input.

// The output whose window this thread walks, for the SHARES of its taps.
var<private> walked_output: vec4<u32>;

// The taps that go into `cell` of this pass's output: a window, or one part of it if it is SPLIT.
fn span_of(cell: vec4<u32>) -> Span {
    var output = cell;
    if SPLIT {
        output = divide(cell, params.parts);
    }
    if SHARES {
        walked_output = output;
    }
    let window = walk_window(output);
    var first = vec4(0u);
    var end = window.taps;
    if CLIPPED {
        first = walk_taps_before(window, params.walk.before);
        end = walk_taps_before(window, params.walk.before + params.walk.size);
    }
    if SPLIT {
        first = min(first + (cell - output * params.parts.by) * params.chunk, end);
        end = min(first + params.chunk, end);
    }
    var corner = window.start;
    if CLIPPED || SPLIT {
        // An empty span could otherwise begin outside the input.
        corner = min(corner + first * params.walk.dilation.by - params.walk.before, params.walk.size - 1u);
    }
    return Span(vec4(corner.xyz, cell.w), end - first);
}
