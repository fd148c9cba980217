// The index conventions. All but the two that number a window's taps are strides in the uniform.
// Needs NUMBERING and WHOLE_SPACING. Provides `index_of` and `index_of_position`.

const UNNUMBERED = 0u;
const ROW_MAJOR = 1u;
const COLUMN_MAJOR = 2u;
const TAPS_ROW_MAJOR = 3u;
const TAPS_COLUMN_MAJOR = 4u;

const NO_INDEX = 0xffffffffu;

// The index of the input element `at`, as a tap of the window of `output`.
fn index_of(at: vec4<u32>, output: vec4<u32>) -> u32 {
    if NUMBERING < TAPS_ROW_MAJOR {
        return dot(at, params.index_stride) + batch * params.index_batch_stride;
    }
    let window = window_at(params.whole, WHOLE_SPACING, output);
    let tap = taps_before(params.whole, WHOLE_SPACING, window, at + params.whole.before);
    if NUMBERING == TAPS_ROW_MAJOR {
        return (tap.z * window.taps.y + tap.y) * window.taps.x + tap.x;
    }
    return (tap.x * window.taps.y + tap.y) * window.taps.z + tap.z;
}

fn index_of_position(position: u32, output: vec4<u32>) -> u32 {
    if NUMBERING == ROW_MAJOR {
        // The rows of a plane follow on from each other, so it can be taken as one long row.
        return index_of(vec4(position, 0u, 0u, output.w), output);
    }
    let place = digits(position, params.plane).xyz;
    return index_of(vec4(select(place, place.zyx, NUMBERING == TAPS_COLUMN_MAJOR), output.w), output);
}
