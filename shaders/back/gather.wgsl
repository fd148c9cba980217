// Going back: a TILE of input elements visits every window that touches it, in row-major order,
// and each element takes what is meant for it. No two threads add to one place.
// Needs LONG, `share` and `receive`. Provides `Tile` and `gather`.

alias Tile = array<array<Acc, ROW_LENGTH>, TILE.y>;

// With LONG, a sum adds up blocks of this many terms, and blocks of blocks.
const BLOCK = 32u;

// The outputs whose windows touch the elements from `first` to `last`.
fn windows_over(first: vec4<u32>, last: vec4<u32>) -> Span {
    if WHOLE_SPACING == ADAPTIVE {
        // Adaptive windows are their own inverse, with the two sizes swapped as they are in `walk`.
        let start = window_at(params.walk, ADAPTIVE, first).start;
        let end = window_at(params.walk, ADAPTIVE, last);
        return Span(start, end.start + end.taps - start);
    }
    let whole = params.whole;
    let end = min(divide(last + whole.before, whole.stride) + 1u, whole.outputs);
    let start = min(steps_between((whole.taps - 1u) * whole.dilation.by, first + whole.before, whole.stride), end);
    return Span(start, end - start);
}

fn covers(window: Window, at: vec4<u32>) -> bool {
    // An element before the window wraps around to far beyond it.
    let distance = at + params.whole.before - window.start;
    if WHOLE_SPACING != DILATED {
        return all(distance.xyz < window.taps.xyz);
    }
    let dilation = params.whole.dilation;
    let tap = min(divide(distance, dilation), window.taps - 1u);
    return all((tap * dilation.by).xyz == distance.xyz);
}

fn blank_tile() -> Tile {
    var tile: Tile;
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        for (var number = 0u; number < ROW_LENGTH; number++) { // unrolled
            tile[y][number] = blank();
        }
    }
    return tile;
}

fn add_tiles(a: Tile, b: Tile) -> Tile {
    var tile: Tile;
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        for (var number = 0u; number < ROW_LENGTH; number++) { // unrolled
            tile[y][number] = receive(a[y][number], b[y][number], true);
        }
    }
    return tile;
}

fn visit(before: Tile, corner: vec4<u32>, output: vec4<u32>) -> Tile {
    let window = window_at(params.whole, WHOLE_SPACING, output);
    let values = read_input(output);
    let aux = read_input_aux(output);
    var tile: Tile;
    for (var channel = 0u; channel < CHANNELS; channel++) { // unrolled
        let offered = share(values[channel], aux[channel], output);
        for (var y = 0u; y < TILE.y; y++) { // unrolled
            for (var x = 0u; x < TILE.x; x++) { // unrolled
                let at = corner + vec4(x, y, 0u, channel);
                let chosen = (NUMBERING == UNNUMBERED) | (index_of(at, output) == aux[channel]);
                let number = x * CHANNELS + channel;
                tile[y][number] = receive(before[y][number], offered, chosen & covers(window, at));
            }
        }
    }
    return tile;
}

fn gather(corner: vec4<u32>) -> Tile {
    let outputs = windows_over(corner, min(corner + TILE, params.written) - 1u);
    var tile = blank_tile();
    var blocks = blank_tile();
    var total = blank_tile();
    var visits = 0u;
    for (var z = 0u; z < outputs.count.z; z++) {
        for (var y = 0u; y < outputs.count.y; y++) {
            for (var x = 0u; x < outputs.count.x; x++) {
                tile = visit(tile, corner, vec4(outputs.first.xyz + vec3(x, y, z), corner.w));
                visits++;
                if LONG && visits % BLOCK == 0u {
                    blocks = add_tiles(blocks, tile);
                    tile = blank_tile();
                    if visits % (BLOCK * BLOCK) == 0u {
                        total = add_tiles(total, blocks);
                        blocks = blank_tile();
                    }
                }
            }
        }
    }
    if LONG {
        return add_tiles(total, add_tiles(blocks, tile));
    }
    return tile;
}
