//! The `--rounding` flag, and the note that points to it.

use clap::Args;
use wgpu_pooling::{Job, Padding, Pool, Rounding};

use crate::messages::note;
use crate::options::one_of;
use crate::tensors::first_spatial_axis;

#[derive(Args)]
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
    let shape = job.input().shape();
    let Ok(kept) = rounded(job.op().clone(), Rounding::Ceil).output_shape(shape) else { return };
    let first = first_spatial_axis(job.op().get_layout());
    let spatial = first..first + shape.len() - 2;
    let pooled = job.output().shape();
    let last: Vec<_> = pooled[spatial.clone()].iter().map(|size| size - 1).collect();
    let names =
        if last.len() == 1 { &["element"][..] } else { &["slice", "row", "column"][3 - last.len()..] };

    let mut parts = Vec::new();
    for ((axis, side), name) in spatial.zip(job.window_at(&last).unwrap_or_default()).zip(names) {
        let left = shape[axis] as i64
            - (side.start + i64::from(side.taps - 1) * i64::from(side.dilation) + 1).max(0);
        if left > 0 && kept[axis] > pooled[axis] {
            parts.push(if left == 1 {
                format!("the last {name}")
            } else {
                format!("the last {left} {name}s")
            });
        }
    }
    if !parts.is_empty() {
        note(&format!("rounding down leaves out {}; --rounding ceil keeps the edge", parts.join(" and ")));
    }
}
