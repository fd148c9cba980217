//! The definition of every operation, in plain loops and `f64`: the oracle that the kernels are
//! tested against. It shares their validation and none of their arithmetic.
//!
//! ```
//! use wgpu_pooling::{Pool, TensorView, reference};
//!
//! let input = TensorView::new(&[1.0_f32, 5.0, 3.0, 2.0], [1, 1, 4])?;
//! let output = reference::run(&Pool::argmax(2), input)?;
//! assert_eq!(output.values.as_slice::<f32>()?, [5.0, 3.0]);
//! assert_eq!(output.indices.unwrap(), [1, 2]);
//! # Ok::<(), wgpu_pooling::Error>(())
//! ```

mod back;
mod forward;
mod numbers;
mod windows;

use crate::call::Call;
use crate::geometry::Direction;
use crate::{Output, Pool, Result, Saved, TensorView};

/// Pools `input`.
pub fn run<'a>(op: &Pool, input: impl Into<TensorView<'a>>) -> Result<Output> {
    execute(&Call::forward(op, input.into())?)
}

/// Turns the gradient of the pooled output into the gradient of the input.
pub fn backward<'a>(op: &Pool, gradient: impl Into<TensorView<'a>>, saved: Saved<'a>) -> Result<Output> {
    execute(&Call::backward(op, gradient.into(), saved)?)
}

/// Writes each value at its index into zeros of `shape`, the shape that was pooled.
pub fn unpool<'a>(
    op: &Pool,
    values: impl Into<TensorView<'a>>,
    indices: &'a [u32],
    shape: &[usize],
) -> Result<Output> {
    execute(&Call::unpool(op, values.into(), indices, shape)?)
}

pub(crate) fn execute(call: &Call<'_>) -> Result<Output> {
    let mut output = Output::zeroed(&call.job)?;
    if call.job.output().element_count() > 0 {
        match call.job.direction {
            Direction::Forward => forward::pool(call, &mut output)?,
            Direction::Backward { .. } => back::backward(call, &mut output.values)?,
            Direction::Unpool => back::unpool(call, &mut output.values)?,
        }
    }
    Ok(output)
}
