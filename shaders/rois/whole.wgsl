// A box is rounded to whole elements, and each of those is a sample.

alias Place = u32;

// Halves go away from zero.
fn nearest_whole(value: f32) -> f32 {
    return trunc(value) + select(0.0, sign(value), abs(value - trunc(value)) >= 0.5);
}

fn side_of(ends: vec2<f32>, bins: u32, bin: u32, size: u32) -> Side {
    let low = nearest_whole(ends.x);
    let length = divided(max(nearest_whole(ends.y) - low + 1.0, params.rois.least_length), bins);
    let range = vec2(floor(f32(bin) * length), ceil(f32(bin + 1u) * length)) + low;
    let inside = vec2<u32>(clamp(range, vec2(0.0), vec2(f32(size))));
    return Side(low, length, 1u, inside.x, inside.y);
}

fn place_on(side: Side, number: u32, size: u32) -> Place {
    return min(number, size - 1u);
}

fn sampled(column: Place, row: Place, channel: u32) -> array<Binned, CHANNELS> {
    let features = features_at(column, row, channel);
    var samples: array<Binned, CHANNELS>;
    for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
        samples[lane] = binned(features[lane]);
    }
    return samples;
}
