// A row is a thread's elements in memory order: CHANNELS of one pixel, then those of the next.
// It is loaded and stored LANES at a time.
// Needs `finish` and the output ports. Provides `Lanes`, `element` and `store`.

alias Lanes = array<Acc, LANES>;

// The coordinates of a row's element, relative to the row's first pixel.
fn element(number: i32) -> vec4<u32> {
    // Rounds down, below zero too, and is far less for a compiler to fold than a guarded division.
    const RECIPROCAL = i32(65536u / CHANNELS);
    let x = (number * RECIPROCAL + 256) >> 16u;
    return bitcast<vec4<u32>>(vec4(x, 0, 0, number - x * i32(CHANNELS)));
}

// Stores the elements from number `first` of the row at `corner`, unless they are past the edge.
fn store(accs: Lanes, corner: vec4<u32>, first: u32) {
    var values = vec4(0u);
    var aux = vec4(0u);
    var inside = vec4(false);
    for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
        let at = corner + element(i32(first + lane));
        let words = finish(accs[lane], at);
        values[lane] = words.x;
        aux[lane] = words.y;
        inside[lane] = all(at < params.written);
    }
    let start = corner + element(i32(first));
    write_output(start, values, inside);
    write_output_aux(start, aux, inside);
}
