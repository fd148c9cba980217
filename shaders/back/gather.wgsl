// Going back: a TILE of input elements visits every window that touches it, in row-major order,
// and each element takes what is meant for it. No two threads add to one place.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/ or back/: Acc blank
//   back/: offer outputs_over portion receive
//   common/indices: index_of
//   memory/: read_input_aux
//   memory/ or texture/: read_input
//   memory/port: INPUT_PER_WORD input_bits
//   src/shader/: BLOCK BLOCKED CHANNELS INDEXED LANES TILE
//   windows/: whole_is_tap whole_next_output whole_window

alias Tile = array<array<Acc, LANES>, TILE.y>;

alias Blocks = array<Tile, 2>;
var<private> visits: u32;

fn blank_tile() -> Tile {
    var tile: Tile;
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        for (var number = 0u; number < LANES; number++) { // unrolled
            tile[y][number] = blank();
        }
    }
    return tile;
}

fn add_tiles(a: Tile, b: Tile) -> Tile {
    var tile: Tile;
    for (var y = 0u; y < TILE.y; y++) { // unrolled
        for (var number = 0u; number < LANES; number++) { // unrolled
            tile[y][number] = receive(a[y][number], b[y][number], true);
        }
    }
    return tile;
}

// After every BLOCK visits, moves what has been added up out of the way.
fn settle(tile: ptr<function, Tile>, blocks: ptr<function, Blocks>) {
    visits++;
    if visits % BLOCK == 0u {
        (*blocks)[0] = add_tiles((*blocks)[0], *tile);
        *tile = blank_tile();
    }
    if visits % (BLOCK * BLOCK) == 0u {
        (*blocks)[1] = add_tiles((*blocks)[1], (*blocks)[0]);
        (*blocks)[0] = blank_tile();
    }
}

fn visit(before: Tile, corner: vec4<u32>, output: vec4<u32>) -> Tile {
    let window = whole_window(output);
    let values = read_input(output);
    let aux = read_input_aux(output);
    var tile: Tile;
    for (var channel = 0u; channel < CHANNELS; channel++) { // unrolled
        let bits = input_bits(values[channel / INPUT_PER_WORD], channel % INPUT_PER_WORD);
        let offered = offer(bits, aux[channel], output);
        for (var y = 0u; y < TILE.y; y++) { // unrolled
            for (var x = 0u; x < TILE.x; x++) { // unrolled
                let at = corner + vec4(x, y, 0u, channel);
                var chosen = whole_is_tap(window, at);
                if INDEXED {
                    chosen &= index_of(at, output) == aux[channel];
                }
                let number = x * CHANNELS + channel;
                tile[y][number] = receive(before[y][number], portion(offered, aux[channel], at), chosen);
            }
        }
    }
    return tile;
}

fn gather(corner: vec4<u32>) -> Tile {
    let far_corner = min(corner + TILE, params.written) - 1u;
    let outputs = outputs_over(corner, far_corner);
    var tile = blank_tile();
    var blocks: Blocks;
    if all(outputs.count.xyz > vec3(0u)) {
        // One loop, counting like an odometer, carries the tile more cheaply than three would.
        let first = outputs.first.xyz;
        let end = first + outputs.count.xyz;
        var output = first;
        loop {
            tile = visit(tile, corner, vec4(output, corner.w));
            if BLOCKED {
                settle(&tile, &blocks);
            }
            let next = whole_next_output(vec4(output, corner.w), far_corner).xyz;
            let last = next >= end;
            if all(last) { break; }
            output = select(output, select(next, first, last), vec3(true, last.x, last.x & last.y));
        }
    }
    if BLOCKED {
        tile = add_tiles(add_tiles(tile, blocks[0]), blocks[1]);
    }
    return tile;
}
