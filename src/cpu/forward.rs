//! Chooses the fold and the traversal of a pooling.

use super::direct::{self, Direct};
use super::engine::Engine;
use super::folds::{
    ByteMax, ByteSum, ByteWinner, FloatMax, FloatSum, FloatWinner, Fold, Norm, Ordered, WideSum,
};
use super::global::{Cut, Global};
use super::reader::Reader;
use super::rows::{self, Rows};
use super::tensors::{Planes, Strided};
use crate::descriptor::{Combine, Term};
use crate::{DType, Divisor, Error, Job, Result, Slot};

/// Each addition in `f32` may be off by 2^-24 of the total, and a sum must be within 1e-5. So a tap
/// may go through this many additions at most. Deeper sums are made in `f64`.
const DEEPEST_FLOAT_SUM: usize = 160;

pub fn engine(job: &Job) -> Result<Box<dyn Engine>> {
    let (input, inner) = (Strided::of(job, Slot::Input), Planes::of(job).inner);
    let gapless = input.is_run(inner, usize::MAX);
    let floats = Reader { input, inner, undecoded: gapless && input.dtype == DType::F32, prefetches: true };
    let bytes = (gapless && input.dtype.size() == 1).then(|| {
        let bias = if input.dtype == DType::I8 { 0x80 } else { 0 };
        (Reader { undecoded: true, ..floats }, Ordered { bias, zero: input.zero_point as u8 ^ bias })
    });
    let (reduce, ignores_nan) = (job.op.reduce, job.ignores_nan());
    let taps: u64 = job.axes.iter().map(|axis| u64::from(axis.taps_inside())).product();
    let is_shallow = || Cut::of(job).map_or_else(|| rows::depth(job), Cut::depth) <= DEEPEST_FLOAT_SUM;

    let has_indices = job.op.indices.is_some();
    if has_indices {
        let plane = job.axes.iter().map(|axis| u64::from(axis.size)).product();
        Error::check_limit("with indices, the number of elements in a channel", plane, u32::MAX.into())?;
    }
    let wide_sum = |squares| {
        let divides_by_tally = reduce.divides() && job.op.divisor.unwrap_or_default() == Divisor::Valid;
        traverse(job, WideSum { squares, ignores_nan, divides_by_tally }, floats)
    };
    match reduce.combine() {
        Combine::Extreme { lowest } => {
            let (sign, invert) = if lowest { (1 << 31, 0xff) } else { (0, 0) };
            let nan_rank = if ignores_nan { -i32::MAX } else { i32::MAX };
            match bytes {
                Some((reader, bytes)) if has_indices => {
                    sweep(job, ByteWinner(ByteMax { bytes, invert }), reader)
                }
                Some((reader, bytes)) => sweep(job, ByteMax { bytes, invert }, reader),
                None if has_indices || ignores_nan => sweep(job, FloatWinner { sign, nan_rank }, floats),
                None => sweep(job, FloatMax { sign }, floats),
            }
        }
        Combine::Total(Term::Value) => {
            // Decoded rows are added one after another, so their sum is shallow only if they are few.
            let f32_will_do = || if floats.undecoded { is_shallow() } else { taps <= 128 };
            match bytes {
                Some((reader, bytes)) if taps <= i32::MAX as u64 / 255 => sweep(job, ByteSum(bytes), reader),
                _ if input.dtype.is_float() && !ignores_nan && f32_will_do() => sweep(job, FloatSum, floats),
                _ => wide_sum(false),
            }
        }
        Combine::Total(Term::Square) => wide_sum(true),
        Combine::Total(Term::Power(power)) => {
            traverse(job, Norm { power: power.into(), ignores_nan }, floats)
        }
    }
}

/// Chooses a traversal for a fold that can read its input without decoding it.
fn sweep<F: Fold>(job: &Job, fold: F, reader: Reader) -> Result<Box<dyn Engine>> {
    if direct::suits(job, reader) {
        Ok(Box::new(Direct::new(job, fold, reader)?))
    } else {
        traverse(job, fold, reader)
    }
}

fn traverse<F: Fold>(job: &Job, fold: F, reader: Reader) -> Result<Box<dyn Engine>> {
    Ok(match Cut::of(job) {
        Some(cut) => Box::new(Global::new(job, cut, fold, reader)?),
        None => Box::new(Rows::new(job, fold, reader)?),
    })
}
