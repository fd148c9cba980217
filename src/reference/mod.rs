//! The definition of every operation, in plain loops, `f64` and `i128`: the oracle that the kernels
//! are tested against. It shares their validation and none of their arithmetic.

mod back;
mod forward;
mod numbers;
mod peaks;
mod taps;
mod windows;

use crate::Result;
use crate::call::{Call, OutputMut};
use crate::geometry::{Kind, Way};

pub(crate) fn execute(call: &Call<'_>, output: OutputMut<'_>) -> Result<()> {
    match &call.job.kind {
        Kind::Pooling(job) | Kind::Pyramid { first: job, .. } => match job.way {
            Way::Forward(_) => forward::pool(&call.running(job), output),
            Way::Backward { .. } => back::backward(&call.running(job), output.values),
            Way::Unpool => back::unpool(&call.running(job), output.values),
        },
        Kind::Search(search) => {
            peaks::find(&call.running(search), output.values);
            Ok(())
        }
    }
}
