// Reads a box, and the features under it. A last bit of a box's arithmetic can decide which elements a bin has,
// so each step is rounded as the frameworks' is.

struct Roi {
    // x1, y1, x2 and y2, in the map's elements.
    corners: vec4<f32>,
    item: u32,
    is_sound: bool,
}

// The samples of one bin along one axis, of which only those from `first` to `end` are visited.
struct Side {
    start: f32,
    length: f32,
    count: u32,
    first: u32,
    end: u32,
}

alias Features = array<f32, CHANNELS>;

// No compiler can fuse or reorder across this.
fn unfused(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) | params.zero);
}

fn significand(bits: u32) -> u32 {
    return (bits & 0x7fffffu) | 0x800000u;
}

// Correctly rounded, which a device's own division isn't. The remainder is small, so it is exact in integers that wrap.
fn divided(value: f32, by: u32) -> f32 {
    let size = bitcast<u32>(abs(value));
    let estimate = bitcast<u32>(abs(value) / f32(by));
    let remainder = (significand(size) << (((size >> 23u) - (estimate >> 23u)) % 32u)) - significand(estimate) * by;
    let exact = estimate + bitcast<u32>(to_integer(round(f32(bitcast<i32>(remainder)) / f32(by))));
    return select(bitcast<f32>(exact | (bitcast<u32>(value) ^ size)), 0.0, size == 0u);
}

fn in_row(column: u32) -> f32 {
    return mask_decode(mask_bits(read_mask(vec4(column, 0u, 0u, 0u))[0], 0u));
}

fn read_roi() -> Roi {
    var corners: vec4<f32>;
    for (var corner = 0u; corner < 4u; corner++) { // unrolled
        corners[corner] = unfused(in_row(params.rois.first_corner + corner) * params.rois.scale);
    }
    var number = f32(read_input_aux(vec4(0u))[0]);
    if ITEM_WORDS > 1u {
        number = select(number, -1.0, read_input_aux(vec4(1u, 0u, 0u, 0u))[0] != 0u);
    }
    number = select(number, in_row(0u), params.rois.first_corner > 0u);
    let item = min(u32(clamp(number, 0.0, f32(FARTHEST))), params.rois.items - 1u);
    let is_near = all(bitcast<vec4<u32>>(abs(corners)) <= vec4(bitcast<u32>(f32(FARTHEST))));
    let is_sound = is_near & (f32(item) == number);
    return Roi(select(vec4(0.0), corners, is_sound), item, is_sound);
}

fn features_at(x: u32, y: u32, channel: u32) -> Features {
    let words = read_input(vec4(x, y, 0u, channel));
    var features: Features;
    for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
        features[lane] = input_decode(input_bits(words[lane / INPUT_PER_WORD], lane % INPUT_PER_WORD));
    }
    return features;
}
