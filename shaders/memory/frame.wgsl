// Reads the padded tensor of a job with a border, which is never made. Traversals walk that tensor, and
// each place in its border is read from the element that it repeats, or is a constant.

// Along each axis, the place in the whole input, which is negative before it.
fn place_of(at: vec4<u32>) -> vec3<u32> {
    return (at + params.frame.corner).xyz;
}

// Places outside the padded tensor are masked later. They too get an element that exists.
fn source_of(at: vec4<u32>) -> vec4<u32> {
    var place = bitcast<vec3<i32>>(place_of(at));
    if MIRRORS {
        // Copies of the input run forwards and backwards in turn. They share their end elements unless REPEATS_EDGE.
        let before = select(vec3(0u), vec3(0xffffffffu), place < vec3(0));
        let distance = (bitcast<vec3<u32>>(place) ^ before) - select(before, vec3(0u), REPEATS_EDGE);
        let copy = divide(vec4(distance, 0u), params.frame.copy).xyz;
        let within = distance - copy * params.frame.copy.by.xyz;
        place = bitcast<vec3<i32>>(select(within, params.frame.whole.xyz - 1u - within, copy % 2u == vec3(1u)));
    }
    let first = params.frame.origin.xyz;
    let stored = min(max(place, bitcast<vec3<i32>>(first)), bitcast<vec3<i32>>(params.frame.last.xyz));
    return vec4(bitcast<vec3<u32>>(stored) - first, at.w);
}

fn is_constant(at: vec4<u32>) -> bool {
    return CONSTANT & any(place_of(at) >= params.frame.whole.xyz);
}

// Where a load begins in the stored row, if it begins there.
fn stored_x(at: vec4<u32>) -> u32 {
    return at.x + (params.frame.corner.x - params.frame.origin.x) * INTERLEAVED;
}

// Lanes that lie in one pixel, or in a row with no border among them, are read together.
fn read_together(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    let tensor_at = in_tensor(at);
    var source = source_of(tensor_at);
    if SPANS_PIXELS {
        source = vec4(stored_x(at), source.yz, at.w);
    }
    var words = read_input(source);
    if CONSTANT {
        let place = place_of(tensor_at);
        let is_outside = any((place >= params.frame.whole.xyz) & vec3(!SPANS_PIXELS, true, true));
        for (var word = 0u; word < INPUT_WORDS; word++) { // unrolled
            words[word] = select(words[word], params.frame.filling * (0xffffffffu / INPUT_ONES), is_outside);
        }
    }
    return words;
}

// The lanes are read one by one, from the last, and each pushes the others up. So no register is indexed.
fn read_apart(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    var words: array<u32, INPUT_WORDS>;
    var lane = INPUT_PHASE + INPUT_LANES;
    loop {
        lane--;
        let tensor_at = in_tensor(at + lane_offset(excess(lane, INPUT_PHASE)));
        var source = source_of(tensor_at);
        if INTERLEAVED > 1u {
            source = vec4(source.x * INTERLEAVED + source.w, source.yz, 0u);
        }
        for (var back = 1u; back < INPUT_WORDS; back++) { // unrolled
            let word = INPUT_WORDS - back;
            words[word] = ((words[word] << 1u) << (INPUT_BITS - 1u)) | (words[word - 1u] >> (32u - INPUT_BITS));
        }
        let element = select(read_element(source), params.frame.filling, is_constant(tensor_at));
        words[0] = ((words[0] << 1u) << (INPUT_BITS - 1u)) | element;
        if lane == 0u { break; }
    }
    return words;
}

fn read_padded(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    if SPANS_PIXELS && CROSSES_BORDER {
        let length = (params.frame.last.x + 1u - params.frame.origin.x) * INTERLEAVED;
        if stored_x(at) >= excess(length + 1u, INPUT_LANES / CHANNELS) {
            return read_apart(at);
        }
    }
    return read_together(at);
}
