//! How much of each sweep runs. `POOLING_FULL=1` runs all of it, and the default is a sample.

use std::sync::LazyLock;

pub fn is_full() -> bool {
    static FULL: LazyLock<bool> = LazyLock::new(|| match std::env::var("POOLING_FULL").as_deref() {
        Ok("1") => true,
        Ok("" | "0") | Err(_) => false,
        Ok(other) => panic!("POOLING_FULL must be 0 or 1, not \"{other}\""),
    });
    *FULL
}

/// Whether problem `number` runs, in a sweep whose sample is one problem in `step`.
///
/// Sweeps take types, classes and directions in turn, so a `step` that shares a factor with one of
/// those cycles would always miss the same ones. Choose a prime above 3.
pub fn takes(number: usize, step: usize) -> bool {
    is_full() || number.is_multiple_of(step)
}

/// The problems that [`takes`] runs.
pub fn sample<T>(problems: impl IntoIterator<Item = T>, step: usize) -> impl Iterator<Item = T> {
    problems.into_iter().step_by(if is_full() { 1 } else { step })
}
