//! A pyramid of an array, as a small value: a Rust builder with a JSON form.

use super::json::{FromObject, Object, json_readers};
use crate::{PerAxis, Pool, Result};

/// Ever smaller copies of an array, apart from any data or device. The array itself isn't one of them.
///
/// Each level is pooled from the array itself, so an integer mean is rounded once, and a mode is of the original
/// labels. A partial window at the edge is kept. For a texture's mip levels, see [`Job::pyramid`](crate::Job::pyramid).
///
/// ```
/// use wgpu_pooling::{Pool, Pooler, Pyramid, TensorView};
///
/// let line = TensorView::new(&[1_u8, 9, 2, 4, 5], [5])?;
/// let levels = Pooler::new_blocking()?.pyramid_blocking(&Pyramid::new(Pool::max(2), 2), line)?;
/// assert_eq!(levels[0].as_slice::<u8>()?, [9, 4, 5]);
/// assert_eq!(levels[1].as_slice::<u8>()?, [9, 5]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Pyramid {
    pub(crate) first: Pool,
    pub(crate) levels: u32,
}

impl Pyramid {
    /// The keys of a [`Pool`] that a pyramid has too.
    pub(crate) const SHARED_KEYS: [&str; 10] = [
        "reduce",
        "axes",
        "layout",
        "nan",
        "nodata",
        "clamp",
        "outputQuantization",
        "outputType",
        "ddof",
        "minCount",
    ];

    /// From 1 to 31 `levels`, of which `first` makes the first. Its window is the *factor*: how many times smaller
    /// each level is than the one before. It has no indices, and nothing that moves or pads a window.
    pub fn new(first: Pool, levels: u32) -> Self {
        Self { first, levels }
    }

    /// The pooling that makes the first level.
    pub fn get_first(&self) -> &Pool {
        &self.first
    }

    /// How many levels there are.
    pub fn get_levels(&self) -> u32 {
        self.levels
    }
}

json_readers!(Pyramid, r#"{"reduce": "avg", "levels": 3, "factor": 2}"#);

impl FromObject for Pyramid {
    fn from_object(object: &Object) -> Result<Self> {
        object.check_keys(&[&["levels", "factor"], &Self::SHARED_KEYS[..]].concat())?;
        let factor = object.optional("factor")?.unwrap_or(PerAxis::All(2));
        Ok(Self::new(
            Pool::new(object.required("reduce")?, factor).with_options(object)?,
            object.required("levels")?,
        ))
    }
}
