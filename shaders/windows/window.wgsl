// What all kinds of window share. The files for each kind are included once for each role that a
// kernel needs: the windows that the pass walks, those of the whole operation, and their inverse.

// `start` is in padded coordinates, which begin at the padding and so are never negative.
struct Window {
    start: vec4<u32>,
    taps: vec4<u32>,
}

// A box of taps that are all inside the input, or of outputs.
struct Span {
    first: vec4<u32>,
    count: vec4<u32>,
}

// How many times `divider` goes into the distance from `start` up to `end`, rounded up.
fn steps_between(start: vec4<u32>, end: vec4<u32>, divider: Divider) -> vec4<u32> {
    return select(vec4(0u), divide(end - start - 1u, divider) + 1u, end > start);
}
