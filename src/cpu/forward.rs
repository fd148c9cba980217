//! Chooses the fold and the traversal of a pooling.

use super::direct::{self, Direct};
use super::engine::Engine;
use super::folding::Folding;
use super::folds::{
    ByteWinner, DeepSum, ExactSum, FloatMax, FloatRank, FloatSum, FloatWinner, Fold, KeyMax, LongWinner,
    Norm, ShortSum, Skipped, TalliedSum, WideSum,
};
use super::global::{Cut, Global};
use super::order;
use super::reader::{Form, Reader};
use super::rows::{self, Rows};
use super::vectors::{Long, Word};
use crate::descriptor::{Combine, Term};
use crate::{DType, Error, Job, Result};

/// Each addition in `f32` may be off by 2^-24 of the total, and a sum must be within 1e-5. So a tap
/// may go through this many additions at most. Deeper sums are made in `f64`.
const DEEPEST_FLOAT_SUM: usize = 160;
/// The same for `f64` tensors, whose sums must be within 1e-13. Deeper ones keep their rounding errors.
const DEEPEST_DOUBLE_SUM: usize = 800;
/// In `f64`, the mean of integers whose sum is below this always rounds to the right one.
const EXACT_IN_F64: u128 = 1 << 51;

const FLOATS: Form = Form::Real(DType::F32);
const DOUBLES: Form = Form::Real(DType::F64);

pub fn engine(job: &Job) -> Result<Box<dyn Engine>> {
    if job.op.indices.is_some() {
        let plane = job.axes.iter().map(|axis| u64::from(axis.size)).product();
        Error::check_limit("with indices, the number of elements in a channel", plane, u32::MAX.into())?;
    }
    let is_wide = job.unpooled.dtype().is_wide();
    match job.op.reduce.combine() {
        Combine::Extreme { lowest } => extreme(job, lowest),
        Combine::Order(order) => order::engine(job, order),
        Combine::Total(Term::Value) if job.unpooled.dtype().is_float() => float_sum(job, false),
        Combine::Total(Term::Value) => integer_sum(job),
        Combine::Total(Term::Square) => float_sum(job, true),
        Combine::Total(Term::Power(power)) if is_wide => {
            traverse(job, Norm::<Long>::new(job, power), DOUBLES)
        }
        Combine::Total(Term::Power(power)) => traverse(job, Norm::<Word>::new(job, power), FLOATS),
    }
}

fn extreme(job: &Job, lowest: bool) -> Result<Box<dyn Engine>> {
    let (dtype, missing) = (job.unpooled.dtype(), job.missing());
    let (has_indices, has_nodata) = (job.op.indices.is_some(), missing.nodata.is_some());
    let stored = Form::Stored(dtype.size());
    match (dtype.is_float(), dtype.size(), has_indices, has_nodata) {
        (_, 8, ..) | (false, 4, true, _) => traverse(job, LongWinner::new(job, lowest), Form::Stored(8)),
        (false, 1, false, false) => sweep(job, KeyMax::<u8, false>::new(job, lowest), stored),
        (false, 1, false, true) => traverse(job, KeyMax::<u8, true>::new(job, lowest), stored),
        (false, 1, true, false) => sweep(job, ByteWinner(KeyMax::new(job, lowest)), stored),
        (false, 2, false, false) => traverse(job, KeyMax::<u16, false>::new(job, lowest), stored),
        (false, 2, false, true) => traverse(job, KeyMax::<u16, true>::new(job, lowest), stored),
        (false, 4, false, false) => traverse(job, KeyMax::<u32, false>::new(job, lowest), stored),
        (false, 4, false, true) => traverse(job, KeyMax::<u32, true>::new(job, lowest), stored),
        (_, _, true, false) => sweep(job, FloatWinner(FloatRank::<false>::new(job, lowest)), FLOATS),
        (_, _, true, true) => traverse(job, FloatWinner(FloatRank::<true>::new(job, lowest)), FLOATS),
        _ if missing.any() => traverse(job, FloatRank::<true>::new(job, lowest), FLOATS),
        _ => sweep(job, FloatMax::new(lowest), FLOATS),
    }
}

fn integer_sum(job: &Job) -> Result<Box<dyn Engine>> {
    let (dtype, taps) = (job.unpooled.dtype(), job.most_taps());
    let (stored, largest) = (Form::Stored(dtype.size()), u128::from(taps) * u128::from(dtype.ones()));
    // A tally takes the bits above the sum's.
    let fits = match job.op.nodata {
        Some(_) => (largest + 1).next_power_of_two().saturating_mul(u128::from(taps) + 1) <= 1 << 31,
        None => largest < 1 << 31,
    };
    match (dtype.size(), job.op.nodata.is_some()) {
        (1, false) if fits => sweep(job, ShortSum::<u8, false>::new(job), stored),
        (1, true) if fits => traverse(job, ShortSum::<u8, true>::new(job), stored),
        (2, false) if fits => traverse(job, ShortSum::<u16, false>::new(job), stored),
        (2, true) if fits => traverse(job, ShortSum::<u16, true>::new(job), stored),
        (1 | 2, _) if largest < EXACT_IN_F64 => traverse(job, WideSum::<Word>::new(job, false), FLOATS),
        _ if largest < EXACT_IN_F64 => traverse(job, WideSum::<Long>::new(job, false), DOUBLES),
        _ => traverse(job, ExactSum::new(job), Form::Stored(8)),
    }
}

fn float_sum(job: &Job, squares: bool) -> Result<Box<dyn Engine>> {
    let form = if job.unpooled.dtype().is_wide() { DOUBLES } else { FLOATS };
    // Long decoded rows are added one after another, so their sum is shallow only if they are few.
    let is_within = |deepest: usize| match Reader::new(job, form).undecoded {
        true => Cut::of(job).map_or_else(|| rows::depth(job), Cut::depth) <= deepest,
        false => job.most_taps() <= deepest as u64 * 4 / 5,
    };
    match form {
        DOUBLES if is_within(DEEPEST_DOUBLE_SUM) => traverse(job, WideSum::<Long>::new(job, squares), form),
        DOUBLES => traverse(job, DeepSum(WideSum::new(job, squares)), form),
        _ if squares || !is_within(DEEPEST_FLOAT_SUM) => {
            traverse(job, WideSum::<Word>::new(job, squares), form)
        }
        _ if job.missing().any() => traverse(job, TalliedSum(Skipped::of(job)), form),
        _ => sweep(job, FloatSum, form),
    }
}

/// Chooses a traversal for one of the folds that networks use, which have a traversal for many channels too.
fn sweep<F: Fold>(job: &Job, fold: F, form: Form) -> Result<Box<dyn Engine>> {
    let reader = Reader::new(job, form);
    if direct::suits(job, reader) {
        Ok(Box::new(Direct::new(job, fold, reader)?))
    } else {
        traverse(job, fold, form)
    }
}

fn traverse(job: &Job, fold: impl Fold, form: Form) -> Result<Box<dyn Engine>> {
    in_rows_or_planes(job, Folding::new(fold), Reader::new(job, form))
}

fn in_rows_or_planes(job: &Job, fold: Folding, reader: Reader) -> Result<Box<dyn Engine>> {
    Ok(match Cut::of(job) {
        Some(cut) => Box::new(Global::new(job, cut, fold, reader)?),
        None => Box::new(Rows::new(job, fold, reader)?),
    })
}
