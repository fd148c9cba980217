// Reads the padded tensor of a job with a border, which is never made. Traversals walk that tensor, and
// each place in its border is read from the element that it repeats, or is a constant.

// Along each axis, the place in the whole input, which is negative before it.
fn place_of(at: vec4<u32>) -> vec3<u32> {
    return (at + params.frame.corner).xyz;
}

// Copies of the input run forwards and backwards in turn. They share their end elements unless REPEATS_EDGE.
fn mirrored(place: vec3<i32>) -> vec3<i32> {
    let before = select(vec3(0u), vec3(0xffffffffu), place < vec3(0));
    let distance = (bitcast<vec3<u32>>(place) ^ before) - select(before, vec3(0u), REPEATS_EDGE);
    let copy = divide(vec4(distance, 0u), params.frame.copy).xyz;
    let within = distance - copy * params.frame.copy.by.xyz;
    return bitcast<vec3<i32>>(select(within, params.frame.whole.xyz - 1u - within, copy % 2u == vec3(1u)));
}

// Places outside the padded tensor are masked later. They too get an element that exists.
fn source_of(at: vec4<u32>) -> vec4<u32> {
    var place = bitcast<vec3<i32>>(place_of(at));
    if FOLDS {
        if any(place_of(at) >= params.frame.whole.xyz) {
            place = mirrored(place);
        }
    } else if MIRRORS {
        let distance = select(place_of(at), u32(!REPEATS_EDGE) + ~place_of(at), place < vec3(0));
        place = bitcast<vec3<i32>>(min(distance, 2u * params.frame.whole.xyz - 1u - u32(!REPEATS_EDGE) - distance));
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

// Reads all the lanes at once. If they span pixels, those in the border along x hold anything.
fn read_together(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    let tensor_at = in_tensor(at);
    var source: vec4<u32>;
    if SPANS_PIXELS {
        source = vec4(stored_x(at), source_of(vec4(0u - params.frame.corner.x, tensor_at.yzw)).yz, at.w);
    } else {
        source = source_of(tensor_at);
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

// The element of one lane, wherever it is.
fn read_lane(at: vec4<u32>, lane: u32) -> u32 {
    let tensor_at = in_tensor(at + lane_offset(lane));
    var source = source_of(tensor_at);
    if INTERLEAVED > 1u {
        source = vec4(source.x * INTERLEAVED + source.w, source.yz, 0u);
    }
    return select(read_element(source), params.frame.filling, is_constant(tensor_at));
}

// The lanes that may be in the border are read again, one by one. Nearly every wave has a thread at one end of a row,
// and a branch would keep these loads from being under way with the others. So there is one only to skip many.
fn read_padded(at: vec4<u32>) -> array<u32, INPUT_WORDS> {
    let strays = min(STRAYS_BEFORE + STRAYS_AFTER, INPUT_LANES);
    let is_few = strays <= 4u || (strays <= 12u && strays < INPUT_LANES);
    var words: array<u32, INPUT_WORDS>;
    if !is_few || strays < INPUT_LANES {
        words = read_together(at);
    }
    let length = (params.frame.last.x + 1u - params.frame.origin.x) * INTERLEAVED;
    if is_few | (stored_x(at) >= excess(length + 1u, INPUT_LANES / CHANNELS)) {
        for (var lane = 0u; lane < INPUT_LANES; lane++) { // unrolled
            if lane < STRAYS_BEFORE || lane + STRAYS_AFTER >= INPUT_LANES {
                let word = (INPUT_PHASE + lane) / INPUT_PER_WORD;
                let shift = (INPUT_PHASE + lane) % INPUT_PER_WORD * INPUT_BITS;
                words[word] = (words[word] & ~(INPUT_ONES << shift)) | (read_lane(at, lane) << shift);
            }
        }
    }
    return words;
}
