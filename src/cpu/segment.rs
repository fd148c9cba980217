//! A stretch of a row of outputs, and where the pixels under it come from.

use std::ops::Range;

use crate::geometry::{Axis, Frame};

/// Places in a segment's row count pixels from its start.
pub struct Segment {
    pub outputs: Range<usize>,
    /// The pixels that it reads inside the input and its border.
    pub pixels: Range<usize>,
    /// How many pixels of padding come before those.
    pub lead: usize,
    /// The length of the segment's row in pixels, with the padding on both sides.
    pub span: usize,
    /// Places among `pixels` that are folded from the input, each with the stored x of its first pixel.
    /// Without a border there is just one such run.
    pub reads: Vec<(Range<usize>, usize)>,
    /// Places in a border that repeat one of those: where each is, and where it is copied from.
    pub repeats: Vec<[usize; 2]>,
    /// Places in a constant border.
    pub constants: Vec<Range<usize>>,
}

impl Segment {
    /// Cuts a row of outputs evenly into segments of about the `most` outputs. If they are `padded`, their rows have room
    /// for the padding too, and are a whole number of strides long.
    pub fn cut(x: &Axis, most: usize, padded: bool, frame: Option<&Frame>) -> Vec<Self> {
        let count = x.outputs as usize;
        let length = count.div_ceil(count.div_ceil(most.max(1)));
        let segment = |first: usize| {
            let outputs = first..count.min(first + length);
            let (start, end) = (x.window(first as u32).start, x.window(outputs.end as u32 - 1).end());
            let [from, to] = [start, end].map(|at| at.clamp(0, x.size.into()) as usize);
            let (lead, span) = match padded {
                true => (
                    (-start).clamp(0, end - start) as usize,
                    ((end - start) as usize).next_multiple_of(x.stride as usize),
                ),
                false => (0, to - from),
            };
            Self::new(outputs, from..to, [lead, span], frame)
        };
        (0..count).step_by(length).map(segment).collect()
    }

    fn new(
        outputs: Range<usize>,
        pixels: Range<usize>,
        [lead, span]: [usize; 2],
        frame: Option<&Frame>,
    ) -> Self {
        let inside = frame.map_or(pixels.clone(), |frame| frame.inside(0, pixels.clone()));
        let source = |x: usize| frame.map_or(Some(x), |frame| frame.source(0, x));
        let place = |range: Range<usize>| range.start - pixels.start..range.end - pixels.start;
        let (mut reads, mut repeats, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        let first = (!inside.is_empty()).then(|| source(inside.start)).flatten();
        reads.extend(first.map(|x| (place(inside.clone()), x)));

        for border in [pixels.start..inside.start, inside.end..pixels.end] {
            if !border.is_empty() && source(border.start).is_none() {
                constants.push(place(border.clone()));
                continue;
            }
            for (at, x) in border.filter_map(|at| Some((at - pixels.start, source(at)?))) {
                match first.and_then(|first| x.checked_sub(first)).filter(|&step| step < inside.len()) {
                    Some(step) => repeats.push([at, inside.start - pixels.start + step]),
                    None => reads.push((at..at + 1, x)),
                }
            }
        }
        Self { outputs, pixels, lead, span, reads, repeats, constants }
    }
}
