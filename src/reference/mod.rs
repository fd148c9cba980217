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
use crate::geometry::Direction;

pub(crate) fn execute(call: &Call<'_>, output: OutputMut<'_>) -> Result<()> {
    match call.job.direction {
        Direction::Forward => forward::pool(call, output),
        Direction::Backward { .. } => back::backward(call, output.values),
        Direction::Unpool => back::unpool(call, output.values),
        Direction::Peaks => {
            peaks::find(call, call.job.search.expect("it is a search"), output.values);
            Ok(())
        }
    }
}
