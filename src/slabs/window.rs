//! Windows that are larger than a slab. The back end pools each part of one, and the few results
//! are combined here, in `f64`.

use half::{bf16, f16};

use super::{Runner, Store, dense, ranges};
use crate::descriptor::{Combine, Term};
use crate::geometry::{Block, Blocks, WindowParts, normalize};
use crate::tensor::zeroed;
use crate::{
    DType, Divisor, Indices, Job, NO_INDEX, Output, Pool, Quantization, Reduce, Result, Rounding, TensorInfo,
    TensorView,
};

/// An `f32` holds the sum of this many integers exactly, with two bits to spare.
const EXACT_TERMS: usize = 64;

/// What one channel's parts have come to so far.
#[derive(Clone, Copy, Default)]
struct Total {
    /// The winner, the sum or the norm, before any quantisation scale. It is `None` until a tap counts.
    value: Option<f64>,
    index: u32,
    /// If NaNs are ignored, this counts the taps that aren't NaN.
    tally: f64,
}

/// Pools `job`, which has one window to a channel, and whose input is at `origin` in the store.
pub async fn pool<S: Store>(
    runner: Runner<'_>,
    job: &Job,
    origin: [usize; 5],
    store: &mut S,
) -> Result<Output, S::Error> {
    let mut totals = vec![Total::default(); job.pooled.element_count() as usize];
    let counts_numbers = job.ignores_nan() && !job.op.reduce.selects();
    let mut parts = WindowParts::new(job);
    while let Some(next) = parts.next(|blocks| runner.admit(partial(job, blocks)?)) {
        let (blocks, part) = next?;
        let Block { start, end } = blocks.unpooled;
        let [start, end] = [start, end].map(|at| std::array::from_fn(|axis| origin[axis] + at[axis]));
        let input = store.read(&ranges(job, Block { start, end }))?;

        // A part whose taps are all ignored NaNs gives NaN, and must be left out. A part with opposite
        // infinities gives NaN too, and must be kept. Counting the taps that aren't NaN tells them apart.
        let mut tallies = vec![f64::from(!counts_numbers); totals.len()];
        if counts_numbers {
            let (ones, info) = (numbers_as_ones(&input)?, TensorInfo::new(DType::U8, input.info().shape()));
            let count = sums(job, &info, Term::Value)?;
            let counts = runner.forward(&count, TensorView::from_bytes(&ones, info)?).await?.values;
            for (&count, owner) in counts.as_slice::<f32>()?.iter().zip(owners(&count)) {
                tallies[owner] += f64::from(count.round());
            }
        }
        let Output { values, indices } = runner.forward(&part, input).await?;
        for (number, (&value, owner)) in values.as_slice::<f32>()?.iter().zip(owners(&part)).enumerate() {
            if tallies[owner] > 0.0 {
                totals[owner].add(job, value.into(), indices.as_ref().map_or(0, |indices| indices[number]));
                totals[owner].tally += tallies[owner];
            }
        }
    }

    let mut output = Output::zeroed(&job.clone().dense())?;
    let has_taps = job.axes.iter().all(|axis| axis.window(0).trim(0..axis.size as usize).is_some());
    for (number, total) in totals.iter().enumerate() {
        let value = job.finish(if has_taps { total.result(job) } else { 0.0 });
        job.output().dtype().store(output.values.bytes_mut(), number, value);
        if let Some(indices) = &mut output.indices {
            indices[number] = if has_taps { total.index } else { NO_INDEX };
        }
    }
    Ok(output)
}

/// The job that pools one part into `f32`, with no quantisation scale, divisor or clamp applied.
fn partial(job: &Job, blocks: Blocks) -> Result<Job> {
    let mut part = job.part(blocks).dense();
    if let Some(quantization) = part.unpooled.quantization() {
        part.unpooled = part.unpooled.with_quantization(Quantization::new(1.0, quantization.zero_point()));
    }
    match job.op.reduce.combine() {
        Combine::Extreme { .. } => {
            let op =
                Pool { clamp: None, output_quantization: None, ..job.op.clone() }.output_type(DType::F32);
            Ok(Job { op, pooled: part.indices.clone(), output: part.indices.clone(), ..part })
        }
        Combine::Total(term) => sums(job, &part.unpooled, term),
    }
}

/// Reduces the taps of `part`, which begins and ends on one. Integers are added up in many short
/// windows, so that they stay exact.
fn sums(job: &Job, part: &TensorInfo, term: Term) -> Result<Job> {
    let reduce = match term {
        Term::Value => Reduce::Sum,
        Term::Square => Reduce::L2,
        Term::Power(power) => Reduce::Lp(power),
    };
    let sizes = normalize(part.shape(), job.op.layout, 1);
    let mut room = if term == Term::Value && !part.dtype().is_float() { EXACT_TERMS } else { usize::MAX };
    let [mut taps, mut strides, mut dilations] = [(); 3].map(|()| Vec::new());
    for (axis, size) in job.axes.iter().zip(sizes).take(part.shape().len() - 2) {
        let count = size.div_ceil(axis.dilation as usize).min(room);
        room /= count;
        taps.insert(0, count as u32);
        strides.insert(0, (count * axis.dilation as usize).min(size) as u32);
        dilations.insert(0, axis.dilation);
    }
    let op = Pool::new(reduce, taps).stride(strides).dilation(dilations).rounding(Rounding::Ceil);
    Job::forward(&op.layout(job.op.layout).nan(job.op.nan).output_type(DType::F32), part)
}

/// For each element of a job's output, gives `item * channels + channel`: which total it adds to.
fn owners(job: &Job) -> impl Iterator<Item = usize> + use<> {
    let [.., channels, _] = normalize(job.pooled.shape(), job.op.layout, 1);
    let [.., step, item] = normalize(job.pooled.strides(), job.op.layout, 0).map(|stride| stride as usize);
    (0..).map(move |number| number / item * channels + number / step % channels)
}

fn numbers_as_ones(input: &TensorView<'_>) -> Result<Vec<u8>> {
    let (dtype, mut ones) = (input.info().dtype(), zeroed(input.info().element_count())?);
    for (one, bytes) in ones.iter_mut().zip(dense(input, &mut None)?.chunks(dtype.size())) {
        *one = u8::from(!match dtype {
            DType::F16 => bytemuck::pod_read_unaligned::<f16>(bytes).is_nan(),
            DType::Bf16 => bytemuck::pod_read_unaligned::<bf16>(bytes).is_nan(),
            DType::F32 => bytemuck::pod_read_unaligned::<f32>(bytes).is_nan(),
            DType::U8 | DType::I8 | DType::U16 | DType::I16 => false,
        });
    }
    Ok(ones)
}

impl Total {
    fn add(&mut self, job: &Job, part: f64, index: u32) {
        let Some(total) = self.value else {
            return (self.value, self.index) = (Some(part), index);
        };
        match job.op.reduce.combine() {
            Combine::Extreme { lowest } => {
                let nan = if job.ignores_nan() { -1 } else { 1 };
                let sign = if lowest { -1.0 } else { 1.0 };
                let rank = |value: f64| if value.is_nan() { (nan, 0.0) } else { (0, sign * value) };
                // Parts arrive in row-major order, so an earlier part wins a tie. Only column-major
                // window indices order ties differently, and there the lower index wins.
                let comes_first = job.op.indices == Some(Indices::WindowColumnMajor) && index < self.index;
                if rank(part) > rank(total) || (rank(part) == rank(total) && comes_first) {
                    (self.value, self.index) = (Some(part), index);
                }
            }
            Combine::Total(term) => self.value = Some(join(term, job.unpooled.dtype(), total, part)),
        }
    }

    fn result(&self, job: &Job) -> f64 {
        let kind = job.op.divisor.unwrap_or_default();
        let divisor = match kind {
            _ if job.divides_by_tally() => self.tally,
            Divisor::Fixed(divisor) => divisor.into(),
            _ => job.axes.iter().map(|axis| f64::from(axis.counted(&axis.window(0), kind))).product(),
        };
        let value = self.value.unwrap_or(f64::NAN);
        // A norm's root has been taken already, so the divisor's is too.
        match job.op.reduce.combine() {
            Combine::Total(term) if job.op.reduce.divides() => match term {
                Term::Value => value / divisor,
                Term::Square => value / divisor.sqrt(),
                Term::Power(power) => value / divisor.powf(f64::from(power).recip()),
            },
            Combine::Total(_) | Combine::Extreme { .. } => value,
        }
    }
}

/// The sum or the norm of two sets of taps, from that of each.
fn join(term: Term, dtype: DType, a: f64, b: f64) -> f64 {
    let (high, low) = (a.max(b), a.min(b));
    match term {
        Term::Value if dtype.is_float() => a + b,
        Term::Value => a.round() + b.round(),
        Term::Square => (a * a + b * b).sqrt(),
        Term::Power(power) if low > 0.0 && (a + b).is_finite() => {
            high * (1.0 + (low / high).powf(power.into())).powf(f64::from(power).recip())
        }
        // One of them is zero, infinite or NaN, and adding gives what the norm would.
        Term::Power(_) => a + b,
    }
}

impl Job {
    /// Converts a result from the input's quantisation to the output's, and applies the clamp.
    fn finish(&self, steps: f64) -> f64 {
        let [from, to] = [&self.unpooled, &self.pooled].map(|info| info.quantization().unwrap_or_default());
        let (scale, value) =
            (f64::from(to.scale()), steps * (f64::from(from.scale()) / f64::from(to.scale())));
        let clamped = self
            .op
            .clamp
            .map_or(value, |clamp| value.clamp(f64::from(clamp.low) / scale, f64::from(clamp.high) / scale));
        clamped + f64::from(to.zero_point())
    }
}
