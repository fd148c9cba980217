//! Chooses the fold and the traversal of a pooling.

use super::area::Area;
use super::chords::{self, Chords};
use super::difference::Difference;
use super::direct::{self, Direct};
use super::engine::Engine;
use super::enough::Enough;
use super::everyday::rarely;
use super::extremes::UnlessExtreme;
use super::folding::Folding;
use super::folds::{
    ByteSum, ByteWinner, DeepSum, ExactSum, FloatMax, FloatRank, FloatSum, FloatWinner, Fold, KeyMax,
    LongMax, LongSum, LongWinner, Moments, Norm, Pivoted, PreciseSum, PresentWinner, ProductSum, ShortSum,
    Skipped, SplitSum, TalliedSum, WideSum,
};
use super::global::{Cut, Global};
use super::halving;
use super::order;
use super::powers::unscaled_power;
use super::reader::{Form, Reader};
use super::rolling::{self, Rolling};
use super::rows::{self, Rows};
use super::vectors::{Long, Word};
use super::weights::Weighed;
use crate::descriptor::{Combine, Term};
use crate::geometry::Pooling;
use crate::{DType, Divisor, Error, Pool, Reduce, Result};

/// Each addition in `f32` may be off by 2^-24 of the total, and a sum must be within 1e-5. So a tap
/// may go through this many additions at most. Deeper sums are made in `f64`.
pub const DEEPEST_FLOAT_SUM: usize = 160;
/// The same for `f64` tensors, whose sums must be within 1e-13. Deeper ones keep their rounding errors.
const DEEPEST_DOUBLE_SUM: usize = 800;
/// In `f64`, the mean of integers whose sum is below this always rounds to the right one.
const EXACT_IN_F64: u128 = 1 << 51;

const FLOATS: Form = Form::Real(DType::F32);
const DOUBLES: Form = Form::Real(DType::F64);

pub fn engine(job: &Pooling) -> Result<Box<dyn Engine>> {
    // A variance has a count of its own.
    if job.least_count().is_none() || matches!(job.op.reduce.combine(), Combine::Spread { .. }) {
        return pooling(job);
    }
    let counting = Pooling { op: Pool { reduce: Reduce::Sum, ..job.op.clone() }, ..job.clone() };
    let counting = traverse_rarely(&counting, LongSum, Form::Weighed(Weighed::Count))?;
    Ok(Box::new(Enough { pooling: pooling(job)?, counting }))
}

fn pooling(job: &Pooling) -> Result<Box<dyn Engine>> {
    if job.unpooled.dtype() != DType::F64 || job.op.reduce.norm_power() != Some(2.0) {
        return of_ordinary_numbers(job);
    }
    rarely(|| {
        let careful = match job.is_weighted() {
            true => precisely(job, Term::Square)?,
            false => traverse(job, Norm::<Long>::new(job, 2.0), DOUBLES)?,
        };
        UnlessExtreme::boxed(job, of_ordinary_numbers(job)?, careful)
    })
}

fn of_ordinary_numbers(job: &Pooling) -> Result<Box<dyn Engine>> {
    if job.op.indices.is_some() {
        let plane = job.axes.iter().map(|axis| u64::from(axis.size)).product();
        Error::check_limit("with indices, the number of elements in a channel", plane, u32::MAX.into())?;
    }
    if job.is_weighted() {
        return rarely(|| weighted(job));
    }
    if let Some(halving) = halving::of_bytes(job) {
        return halving;
    }
    let is_wide = job.unpooled.dtype().is_wide() || job.pooled.dtype() == DType::F64;
    // A root is taken in `f64` too, so a sum of the wide types' powers must be shallow.
    let unscaled = unscaled_power(job).filter(|_| {
        !job.missing().any() && (!is_wide || is_within(job, Form::Powers(1.0), DEEPEST_DOUBLE_SUM))
    });
    match job.op.reduce.combine() {
        Combine::Extreme { lowest } => extreme(job, lowest),
        Combine::Spread { .. } => rarely(|| spread(job)),
        Combine::Order(order) => rarely(|| order::engine(job, order)),
        Combine::Difference { reversed } => rarely(|| Ok(Box::new(Difference::new(job, reversed)?) as _)),
        Combine::Total(Term::Power(1.0)) if is_never_negative(job) => integer_sum(job),
        Combine::Total(_) if let Some(power) = unscaled => traverse(job, LongSum, Form::Powers(power)),
        Combine::Total(Term::Value) if job.unpooled.dtype().is_float() => float_sum(job, false),
        Combine::Total(Term::Value) => integer_sum(job),
        Combine::Total(Term::Square) => float_sum(job, true),
        Combine::Total(Term::Power(power)) if is_wide => {
            traverse_rarely(job, Norm::<Long>::new(job, power), DOUBLES)
        }
        Combine::Total(Term::Power(power)) => traverse_rarely(job, Norm::<Word>::new(job, power), FLOATS),
    }
}

fn weighted(job: &Pooling) -> Result<Box<dyn Engine>> {
    let term = match job.op.reduce.combine() {
        Combine::Extreme { lowest } => {
            return traverse(job, PresentWinner::new(job, lowest), Form::Weighed(Weighed::Present));
        }
        Combine::Spread { .. } => {
            return traverse(job, Pivoted::<[u8; 16]>::new(job), Form::Weighed(Weighed::Counted));
        }
        Combine::Order(order) => return order::engine(job, order),
        Combine::Difference { .. } => unreachable!("it has no weights"),
        Combine::Total(term) => term,
    };
    let (dtype, squares) = (job.unpooled.dtype(), term == Term::Square);
    let products = Form::Weighed(Weighed::Product { squares });
    let heaviest = if job.has_weights() { u8::MAX.into() } else { 1 };
    let fits_in_doubles = match dtype {
        _ if matches!(term, Term::Power(_)) => false,
        _ if job.pooled.dtype() == DType::F64 => job.most_taps() <= DEEPEST_DOUBLE_SUM as u64,
        _ if dtype.is_float() => true,
        // With `f32` weights, a sum of any integers may have 64 bits.
        _ if job.pooled.dtype().size() == 8 => false,
        _ => u128::from(job.most_taps()) * heaviest * u128::from(dtype.ones()) < EXACT_IN_F64,
    };
    match (job.area, ProductSum::new(job, squares)) {
        _ if !fits_in_doubles => precisely(job, term),
        (Some(area), fold) => Ok(Box::new(Area::of_products(job, area, Folding::new(fold), squares)?)),
        (None, fold) => traverse(job, fold, products),
    }
}

fn precisely(job: &Pooling, term: Term) -> Result<Box<dyn Engine>> {
    match (job.area, PreciseSum::new(job, term)) {
        (Some(area), fold) => Ok(Box::new(Area::of_totals(job, area, Folding::new(fold), term)?)),
        (None, fold) => traverse(job, fold, Form::Weighed(Weighed::Total(term))),
    }
}

fn spread(job: &Pooling) -> Result<Box<dyn Engine>> {
    let dtype = job.unpooled.dtype();
    let has_digits = match dtype.is_float() {
        true => is_within(job, FLOATS, Moments::DEEPEST),
        false => job.most_taps() <= Moments::MOST_INTEGERS,
    };
    if rolling::suits(job) {
        Ok(Box::new(Rolling::new(job)?))
    } else if has_digits && !dtype.is_wide() && !job.missing().any() && job.least_count().is_none() {
        traverse(job, Moments::new(job), FLOATS)
    } else {
        traverse(job, Pivoted::<Long>::new(job), DOUBLES)
    }
}

/// Whether the input is of integers that are counted from their lowest value, so that each is its own magnitude.
fn is_never_negative(job: &Pooling) -> bool {
    let dtype = job.unpooled.dtype();
    !dtype.is_float() && dtype.keys().key(job.unpooled.nearest(0.into())) == 0
}

fn extreme(job: &Pooling, lowest: bool) -> Result<Box<dyn Engine>> {
    let (dtype, missing) = (job.unpooled.dtype(), job.missing());
    let (has_indices, has_nodata) = (job.op.indices.is_some(), missing.nodata.is_some());
    let stored = Form::Stored(dtype.size());
    match (dtype.is_float(), dtype.size(), has_indices, has_nodata) {
        (_, 8, false, _) => traverse_rarely(job, LongMax::new(job, lowest), stored),
        (_, 8, true, _) | (false, 4, true, _) => {
            traverse_rarely(job, LongWinner(LongMax::new(job, lowest)), Form::Stored(8))
        }
        (false, 1, false, false) => halve_or(sweep, job, KeyMax::<u8, false>::new(job, lowest), stored),
        (false, 1, false, true) => traverse_rarely(job, KeyMax::<u8, true>::new(job, lowest), stored),
        (false, 1, true, false) => sweep(job, ByteWinner(KeyMax::new(job, lowest)), stored),
        (false, 2, false, false) => halve_or(traverse, job, KeyMax::<u16, false>::new(job, lowest), stored),
        (false, 2, false, true) => traverse_rarely(job, KeyMax::<u16, true>::new(job, lowest), stored),
        (false, 4, false, false) => traverse_rarely(job, KeyMax::<u32, false>::new(job, lowest), stored),
        (false, 4, false, true) => traverse_rarely(job, KeyMax::<u32, true>::new(job, lowest), stored),
        (_, _, true, false) => sweep(job, FloatWinner(FloatRank::<false>::new(job, lowest)), FLOATS),
        (_, _, true, true) => traverse_rarely(job, FloatWinner(FloatRank::<true>::new(job, lowest)), FLOATS),
        _ if missing.any() => traverse_rarely(job, FloatRank::<true>::new(job, lowest), FLOATS),
        _ => halve_or(sweep, job, FloatMax::new(lowest), FLOATS),
    }
}

fn integer_sum(job: &Pooling) -> Result<Box<dyn Engine>> {
    let (dtype, taps) = (job.unpooled.dtype(), job.most_taps());
    let (stored, largest) = (Form::Stored(dtype.size()), u128::from(taps) * u128::from(dtype.ones()));
    // A tally takes the bits above the sum's.
    let fits = match job.op.nodata {
        Some(_) => (largest + 1).next_power_of_two().saturating_mul(u128::from(taps) + 1) <= 1 << 31,
        None => largest < 1 << 31,
    };
    let divisor = match job.op.divisor {
        Some(Divisor::Fixed(divisor)) => divisor.into(),
        _ => job.axes.iter().fold(1, |product: u64, axis| product.saturating_mul(axis.taps.into())),
    };
    let is_plain = dtype == DType::U8 && is_never_negative(job);
    match (dtype.size(), job.op.nodata.is_some()) {
        (1, false) if is_plain && taps.max(divisor) <= ByteSum::MOST => traverse(job, ByteSum, stored),
        (1, false) if fits => sweep(job, ShortSum::<u8, false>::new(job), stored),
        (1, true) if fits => traverse_rarely(job, ShortSum::<u8, true>::new(job), stored),
        (2, false) if fits => halve_or(traverse, job, ShortSum::<u16, false>::new(job), stored),
        (2, true) if fits => rarely(|| halve_or(traverse, job, ShortSum::<u16, true>::new(job), stored)),
        (_, false) if largest < EXACT_IN_F64 => traverse(job, LongSum, DOUBLES),
        (1 | 2, _) if largest < EXACT_IN_F64 => {
            traverse_rarely(job, WideSum::<Word>::new(job, false), FLOATS)
        }
        _ if largest < EXACT_IN_F64 => traverse_rarely(job, WideSum::<Long>::new(job, false), DOUBLES),
        (8, false) if taps.max(divisor) <= SplitSum::MOST => traverse_rarely(job, SplitSum::new(job), stored),
        _ => traverse_rarely(job, ExactSum::new(job), Form::Stored(8)),
    }
}

/// Whether no tap goes through more than this many additions.
fn is_within(job: &Pooling, form: Form, deepest: usize) -> bool {
    if let Some(stencil) = &job.stencil {
        return chords::depth(stencil) <= deepest;
    }
    let depth = Cut::of(job).map_or_else(|| rows::depth(job), Cut::depth);
    // Long decoded rows are added one after another.
    let rows = if job.channels_last() {
        job.most_taps()
    } else {
        job.most_taps() / u64::from(job.axes[0].taps_inside())
    };
    let added = if Reader::new(job, form).undecoded { 0 } else { rows };
    (depth as u64).saturating_add(added).min(job.most_taps() + 20) <= deepest as u64
}

fn float_sum(job: &Pooling, squares: bool) -> Result<Box<dyn Engine>> {
    let form =
        if job.unpooled.dtype().is_wide() || job.pooled.dtype() == DType::F64 { DOUBLES } else { FLOATS };
    let is_plain = !squares && !job.missing().any();
    match form {
        DOUBLES if !is_within(job, form, DEEPEST_DOUBLE_SUM) => {
            traverse_rarely(job, DeepSum(WideSum::new(job, squares)), form)
        }
        DOUBLES if is_plain => traverse(job, LongSum, form),
        DOUBLES => traverse_rarely(job, WideSum::<Long>::new(job, squares), form),
        _ if squares || !is_within(job, form, DEEPEST_FLOAT_SUM) => match is_plain {
            true => traverse(job, LongSum, DOUBLES),
            false => traverse(job, WideSum::<Word>::new(job, squares), form),
        },
        _ if job.missing().any() => rarely(|| halve_or(traverse, job, TalliedSum(Skipped::of(job)), form)),
        _ => halve_or(sweep, job, FloatSum, form),
    }
}

/// Chooses a traversal for one of the folds that images are halved with, which have a traversal for that too.
fn halve_or<F: Fold>(
    other: fn(&Pooling, F, Form) -> Result<Box<dyn Engine>>,
    job: &Pooling,
    fold: F,
    form: Form,
) -> Result<Box<dyn Engine>> {
    halving::of_fold(job, fold).unwrap_or_else(|| other(job, fold, form))
}

/// Chooses a traversal for one of the folds that networks use, which have a traversal for many channels too.
fn sweep<F: Fold>(job: &Pooling, fold: F, form: Form) -> Result<Box<dyn Engine>> {
    let reader = Reader::new(job, form);
    if direct::suits(job, reader) {
        Ok(Box::new(Direct::new(job, fold, reader)?))
    } else {
        traverse(job, fold, form)
    }
}

/// Chooses a traversal for a fold that few pages need.
fn traverse_rarely(job: &Pooling, fold: impl Fold, form: Form) -> Result<Box<dyn Engine>> {
    rarely(|| traverse(job, fold, form))
}

fn traverse(job: &Pooling, fold: impl Fold, form: Form) -> Result<Box<dyn Engine>> {
    in_rows_or_planes(job, Folding::new(fold), Reader::new(job, form))
}

fn in_rows_or_planes(job: &Pooling, fold: Folding, reader: Reader) -> Result<Box<dyn Engine>> {
    Ok(match (&job.stencil, Cut::of(job)) {
        (Some(stencil), _) => rarely(|| Ok(Box::new(Chords::new(job, stencil, fold, reader)?) as _))?,
        (None, Some(cut)) => Box::new(Global::new(job, cut, fold, reader)?),
        (None, None) => Box::new(Rows::new(job, fold, reader)?),
    })
}
