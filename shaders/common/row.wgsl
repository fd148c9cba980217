// Lanes are neighbours in memory: CHANNELS of one pixel, and then those of the next pixel.
// A pass may also take a row of INTERLEAVED channels as one long signal, in which x counts elements.

// The coordinates of a lane, relative to the first lane's.
fn lane_offset(lane: u32) -> vec4<u32> {
    return vec4(lane / CHANNELS, 0u, 0u, lane % CHANNELS);
}

// From the pass's coordinates to the tensor's.
fn in_tensor(at: vec4<u32>) -> vec4<u32> {
    if INTERLEAVED > 1u {
        return vec4(at.x / INTERLEAVED, at.yz, at.x % INTERLEAVED);
    } else {
        return at;
    }
}
