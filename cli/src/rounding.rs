//! The `--rounding` flag, and the note that points to it.

use clap::Args;
use wgpu_pooling::{Job, Padding, Pool, Rounding};

use crate::messages::note;
use crate::options::one_of;

#[derive(Args, Default)]
pub struct RoundingFlag {
    /// What happens to a partial window at the edge. floor leaves it out, and ceil keeps it.
    #[arg(long, value_parser = one_of(Rounding::ALL))]
    rounding: Option<Rounding>,
}

impl RoundingFlag {
    pub fn apply(&self, op: Pool) -> Pool {
        self.rounding.into_iter().fold(op, rounded)
    }
}

/// `valid` padding always rounds down, and is otherwise the same as none.
fn rounded(op: Pool, rounding: Rounding) -> Pool {
    let is_valid = op.get_padding() == Some(&Padding::Valid);
    if is_valid { op.padding(0) } else { op }.rounding(rounding)
}

/// Says so if rounding down leaves the end of the input out of every window.
pub fn note_left_out(job: &Job) {
    let Ok(kept) = Job::forward(&rounded(job.op().clone(), Rounding::Ceil), job.input()) else { return };
    let (shape, pooled, axes) = (job.input().shape(), job.output().shape(), job.axes());
    let last: Vec<_> = axes.iter().map(|&axis| pooled[axis] - 1).collect();
    let mut parts = Vec::new();
    for (number, (&axis, side)) in axes.iter().zip(job.window_at(&last).unwrap_or_default()).enumerate() {
        let left = shape[axis] as i64 - side.end().max(0);
        let (name, of) = match job.layout() {
            Some(_) if axes.len() > 1 => (["slice", "row", "column"][3 - axes.len() + number], String::new()),
            Some(_) => ("element", String::new()),
            None => ("element", format!(" of axis {axis}")),
        };
        match left {
            _ if left < 1 || kept.output().shape()[axis] <= pooled[axis] => {}
            1 => parts.push(format!("the last {name}{of}")),
            _ => parts.push(format!("the last {left} {name}s{of}")),
        }
    }
    if !parts.is_empty() {
        note(&format!("rounding down leaves out {}; --rounding ceil keeps the edge", parts.join(" and ")));
    }
}
