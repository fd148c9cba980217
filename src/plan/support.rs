//! What no kernel can do, however a job is cut.

use super::{order, peaks};
use crate::descriptor::{Combine, Term};
use crate::geometry::{Kind, Pooling};
use crate::{DType, Divisor, Error, ErrorKind, Result};

pub fn check_supported(kind: &Kind) -> Result<()> {
    let checked = match kind {
        Kind::Pooling(job) | Kind::Pyramid { first: job, .. } => {
            check_type(job.unpooled.dtype()).and(check_windows(job))
        }
        Kind::Search(search) => check_type(search.input.dtype()).and(peaks::check_supported(search)),
    };
    checked.map_err(|error| error.with_kind(ErrorKind::BeyondGpus))
}

fn check_type(dtype: DType) -> Result<()> {
    if dtype.size() == 8 {
        let reason =
            format!("WebGPU has no 64-bit types, so {dtype} runs only on the cpu and reference back ends");
        return Err(Error::tensor("dtype", reason));
    }
    Ok(())
}

fn check_windows(job: &Pooling) -> Result<()> {
    let dtype = job.unpooled.dtype();
    match job.op.reduce.combine() {
        Combine::Order(order) => {
            let what = format_args!("on a GPU, the number of taps in the window of a {}", job.op.reduce);
            Error::check_limit(what, job.most_taps(), order::most_taps(order))
        }
        Combine::Total(Term::Value) if dtype.is_wide() => {
            let counted = |divisor| job.axes.iter().map(move |axis| axis.most_counted(divisor).into());
            let divisor = job.op.divisor.filter(|divisor| !matches!(divisor, Divisor::Fixed(_)));
            let count = counted(divisor.unwrap_or_default()).fold(1, u64::saturating_mul);
            let what =
                format_args!("on a GPU, the number of taps that a window of {dtype} adds up or counts");
            Error::check_limit(what, count, i32::MAX as u64)
        }
        Combine::Total(_) | Combine::Extreme { .. } => Ok(()),
    }
}
