//! The one rule that chooses which of a tensor's or an array's axes are pooled.

use crate::{Convention, Error, ErrorKind, Layout, PerAxis, Result, TensorInfo, Window};

/// The names that mark an axis as spatial, in any letter case.
const SPATIAL_NAMES: &[&str] = &[
    "x",
    "y",
    "z",
    "width",
    "height",
    "depth",
    "row",
    "col",
    "column",
    "lat",
    "lon",
    "latitude",
    "longitude",
];
const OME_NAMES: [&str; 5] = ["t", "c", "z", "y", "x"];
/// An axis of such a size may be the colours of a picture.
const COLOURS: std::ops::RangeInclusive<usize> = 2..=4;

pub enum Pooled {
    /// The spatial axes of a tensor with a batch and channels.
    Spatial(Layout),
    /// These, in the order of the descriptor's per-axis values.
    Axes(Vec<usize>),
}

/// Chooses by what a descriptor says, and failing that by what `data` does. A global `window` has no sizes.
pub fn choose(
    axes: Option<&[isize]>,
    layout: Option<Layout>,
    window: Option<&PerAxis>,
    data: &TensorInfo,
) -> Result<Pooled> {
    let shape = data.shape();
    let guessed = |axes: Vec<usize>| {
        if let Some(PerAxis::All(_)) = window {
            refuse_colours(&axes, shape)?;
        }
        counted(axes, shape)
    };
    let all = || guessed((0..shape.len()).collect());
    match (axes, layout, data.convention()) {
        (Some(_), Some(_), _) => {
            Err(Error::descriptor("axes", "layout names them too, so give one or the other"))
        }
        (Some(axes), None, _) => counted(from_the_start(axes, shape.len())?, shape),
        (None, Some(layout), _) => Ok(Pooled::Spatial(layout)),
        (None, None, Convention::Tensor) => Ok(Pooled::Spatial(Layout::default())),
        (None, None, Convention::Array) => all(),
        (None, None, Convention::Ome) => match OME_NAMES.len().checked_sub(shape.len()) {
            Some(missing) => guessed(spatial(&OME_NAMES[missing..])),
            None => all(),
        },
        (None, None, Convention::Named(names)) => match (spatial(names), window) {
            (axes, _) if axes.is_empty() => all(),
            (axes, Some(PerAxis::Each(sizes))) if (1..axes.len()).contains(&sizes.len()) => {
                counted(axes[axes.len() - sizes.len()..].to_vec(), shape)
            }
            (axes, _) => counted(axes, shape),
        },
    }
}

impl TensorInfo {
    /// The axes that its [`Convention`] chooses for this window, if the descriptor has neither `axes` nor a layout.
    pub fn axes_for(&self, window: &Window) -> Result<Vec<usize>> {
        self.validate()?;
        match choose(None, None, window.sizes(), self)? {
            Pooled::Spatial(_) => Ok((2..self.shape().len()).collect()),
            Pooled::Axes(axes) => Ok(axes),
        }
    }
}

fn spatial(names: &[impl AsRef<str>]) -> Vec<usize> {
    let is_spatial = |name: &str| SPATIAL_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name));
    (0..names.len()).filter(|&axis| is_spatial(names[axis].as_ref())).collect()
}

/// Negative axes count from the end.
fn from_the_start(given: &[isize], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &number in given {
        let axis = if number < 0 { rank.checked_add_signed(number) } else { Some(number as usize) };
        let Some(axis) = axis.filter(|&axis| axis < rank) else {
            let error = Error::descriptor("axes", format!("a {rank}D array has no axis {number}"));
            return Err(error.with_value(number as i64).with_limit(rank as i64 - 1));
        };
        if axes.contains(&axis) {
            return Err(Error::descriptor("axes", format!("axis {axis} is given twice")).with_axis(axis));
        }
        axes.push(axis);
    }
    Ok(axes)
}

fn counted(axes: Vec<usize>, shape: &[usize]) -> Result<Pooled> {
    let count = axes.len();
    if !(1..=3).contains(&count) {
        let reason = format!("name one to three axes of shape {shape:?} to pool, not {count}");
        return Err(Error::descriptor("axes", reason)
            .with_value(count as i64)
            .with_limit(count.clamp(1, 3) as i64));
    }
    Ok(Pooled::Axes(axes))
}

fn refuse_colours(axes: &[usize], shape: &[usize]) -> Result<()> {
    let longest = axes.iter().map(|&axis| shape[axis]).max().unwrap_or(0);
    let may_be_colours = |&&axis: &&usize| COLOURS.contains(&shape[axis]) && shape[axis] < longest;
    let Some(&short) = axes.iter().rfind(may_be_colours).filter(|_| axes.len() == 3) else { return Ok(()) };
    let (size, others): (_, Vec<_>) = (shape[short], axes.iter().filter(|&&axis| axis != short).collect());
    let reason = format!(
        "axis {short} of shape {shape:?} has only {size} elements, and may be colours; \
         give axes {others:?} to keep them apart, or axes {axes:?} to pool them too"
    );
    Err(Error::descriptor("axes", reason)
        .with_kind(ErrorKind::AmbiguousAxes)
        .with_axis(short)
        .with_value(size as i64))
}
