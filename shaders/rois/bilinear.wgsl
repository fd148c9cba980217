// A bin has an even grid of samples, each of which lies between four elements. One that is more than an element
// from those of the map is 0.

struct Place {
    neighbours: vec2<u32>,
    weights: vec2<f32>,
    is_inside: bool,
}

fn side_of(ends: vec2<f32>, bins: u32, bin: u32, size: u32) -> Side {
    let low = unfused(ends.x - params.rois.shift);
    let length = divided(max(unfused(ends.y - params.rois.shift) - low, params.rois.least_length), bins);
    let start = unfused(low + unfused(f32(bin) * length));
    if params.rois.ratio > 0u {
        return Side(start, length, params.rois.ratio, 0u, params.rois.ratio);
    }
    // Of the samples outside the map, only the nearest are visited. So the work is bounded however large the box is.
    let count = max(ceil(length), 0.0);
    let numbers = (vec2(-1.0, f32(size)) - start) * (count / max(length, 0x1p-60f)) + vec2(-2.0, 2.0);
    let visited = vec2<u32>(clamp(numbers, vec2(0.0), vec2(count)));
    return Side(start, length, u32(count), visited.x, visited.y);
}

fn place_on(side: Side, number: u32, size: u32) -> Place {
    let place = side.start + divided((f32(number) + 0.5) * side.length, side.count);
    let inside = clamp(place, 0.0, f32(size - 1u));
    let share = inside - floor(inside);
    return Place(min(vec2(0u, 1u) + u32(inside), vec2(size - 1u)), vec2(1.0 - share, share), (place >= -1.0) & (place <= f32(size)));
}

fn sampled(column: Place, row: Place, channel: u32) -> array<Binned, CHANNELS> {
    var corners: array<vec4<f32>, CHANNELS>;
    for (var corner = 0u; corner < 4u; corner++) { // unrolled
        let features = features_at(column.neighbours[corner % 2u], row.neighbours[corner / 2u], channel);
        for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
            corners[lane][corner] = features[lane] * (row.weights[corner / 2u] * column.weights[corner % 2u]);
        }
    }
    var samples: array<Binned, CHANNELS>;
    for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
        let own = corners[lane];
        var value = binned((own.x + own.y) + (own.z + own.w));
        if BY_CORNERS {
            value = together(together(binned(own.x), binned(own.y)), together(binned(own.z), binned(own.w)));
        }
        samples[lane] = select(binned(0.0), value, column.is_inside & row.is_inside);
    }
    return samples;
}
