// The index conventions. Those that don't number a window's taps are strides in the uniform.

const NO_INDEX = 0xffffffffu;

// The index of the input element `at`, as a tap of the window of `output`.
fn index_of(at: vec4<u32>, output: vec4<u32>) -> u32 {
    if NUMBERS_TAPS {
        let window = whole_window(output);
        let tap = whole_taps_before(window, at + params.whole.before);
        let row_major = (tap.z * window.taps.y + tap.y) * window.taps.x + tap.x;
        return select(row_major, (tap.x * window.taps.y + tap.y) * window.taps.z + tap.z, COLUMN_MAJOR);
    } else {
        return dot(at, params.index_stride) + batch * params.index_batch_stride + params.index_base;
    }
}

fn index_of_position(position: u32, output: vec4<u32>) -> u32 {
    if LINEAR {
        // The rows of a plane follow on from each other, so it can be taken as one long row.
        return index_of(vec4(position, 0u, 0u, output.w), output);
    } else {
        // Only column-major taps have their ties, and so their positions, in that order too.
        let place = digits(position, params.plane).xyz;
        return index_of(vec4(select(place, place.zyx, COLUMN_MAJOR), output.w), output);
    }
}
