//! The jobs of an array's pyramid.

use super::arrays::{self, Pooled};
use super::{Places, resolve};
use crate::{Convention, Error, Job, Pool, Pyramid, Result, Rounding, TensorInfo, Window};

/// At a factor of 2, any axis is down to one element by then.
const MOST_LEVELS: u32 = 31;

impl Pyramid {
    /// The job that pools `input` into each level, largest first. Each job's [`op`](Job::op) also makes its
    /// level from any box of the input that begins at a multiple of its window, and ends at one or at the edge.
    ///
    /// An input of up to three axes is taken for an [array](Convention::Array), unless it names them.
    pub fn jobs(&self, input: &TensorInfo) -> Result<Vec<Job>> {
        let (Self { first, levels }, shape) = (self, input.shape());
        if !(1..=MOST_LEVELS).contains(levels) {
            let error = Error::descriptor("levels", format!("{levels} must be from 1 to {MOST_LEVELS}"));
            return Err(error.with_value(*levels).with_limit((*levels).clamp(1, MOST_LEVELS)));
        }
        if let Some(key) = first.keys_set().find(|key| !Self::SHARED_KEYS.contains(key) && *key != "window") {
            return Err(Error::descriptor(key, "a pyramid doesn't take it"));
        }
        if first.reduce.is_morphology() {
            return Err(Error::descriptor(
                "reduce",
                format!("{} keeps the size, so it makes no pyramid", first.reduce),
            ));
        }
        let Window::Sliding(factor) = &first.window else {
            return Err(Error::descriptor(
                "factor",
                "it is a sliding window, and not a global, adaptive or area one",
            ));
        };
        let input = match input.convention() {
            Convention::Tensor => input.clone().with_convention(Convention::unnamed(shape.len())),
            _ => input.clone(),
        };
        input.validate()?;

        let pooled = arrays::choose(first.axes.as_deref(), first.layout, Some(factor), &input)?;
        let op = match &pooled {
            Pooled::Spatial(layout) => first.clone().layout(*layout),
            Pooled::Axes(axes) => {
                first.clone().axes(axes.iter().map(|&axis| axis as isize).collect::<Vec<_>>())
            }
        };
        let places = Places::of_pooling(pooled, shape, false)?;
        let factors = resolve::positive_each("factor", factor, &places)?;
        if factors.iter().all(|&factor| factor == 1) {
            return Err(Error::descriptor("factor", "it must be more than 1 along some axis").with_value(1));
        }
        let job = |level: u32| {
            let taps = |(factor, &axis): (&u32, &usize)| {
                factor.saturating_pow(level).min(shape[axis].max(1).try_into().unwrap_or(u32::MAX))
            };
            let window = factors.iter().zip(&places.pooled).map(taps).collect::<Vec<_>>().into();
            Job::forward(&Pool { window, ..op.clone() }.rounding(Rounding::Ceil), &input)
        };
        (1..=*levels).map(job).collect()
    }
}
