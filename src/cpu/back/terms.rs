//! The steps on either side of adding up: what each window gives its taps, and what each tap makes of that.

use super::pieces::Pieces;
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::forward;
use crate::cpu::powers::raise;
use crate::cpu::tensors::{Coordinates, Planes, Strided, longs};
use crate::cpu::vectors::vectorized;
use crate::cpu::windows::Windows;
use crate::geometry::Pooling;
use crate::tensor::zeroed;
use crate::{DType, Pool, Reduce, Result, Slot, TensorInfo};

/// Two rows of a piece.
type Rows = [Vec<f64>; 2];

fn in_rows(tensor: Strided, planes: Planes) -> Result<Pieces<Rows>> {
    let row = |width: usize| zeroed((width * planes.inner) as u64);
    Pieces::new(tensor, planes, [1; 3], &|[width, ..]| Ok([row(width)?, row(width)?]))
}

/// A forward job that is run on the way, with room for its result.
struct Pooled {
    engine: Box<dyn Engine>,
    tensor: Strided,
    bytes: Vec<u8>,
}

impl Pooled {
    fn new(job: &Pooling) -> Result<Self> {
        Ok(Self {
            engine: forward::engine(job)?,
            tensor: Strided::of(job, Slot::Output),
            bytes: zeroed(job.output.buffer_size())?,
        })
    }

    fn run(&mut self, input: &[u8]) {
        self.engine.run(Buffers { input, output: Some(&mut self.bytes), ..Buffers::default() });
    }
}

/// Divides each gradient by its window's divisor, and by a power of its norm.
pub struct Weights {
    windows: Windows,
    /// The divisor's factor along x, for each element of a row.
    factors: Vec<f64>,
    inner: usize,
    input: Option<Strided>,
    gradient: Strided,
    /// The sums of a mask that has a 1 for each element that isn't NaN, and that mask.
    tallies: Option<(Pooled, Pieces<Rows>, Vec<u8>)>,
    /// The norms, and their `p`.
    norms: Option<(Pooled, f64)>,
    pieces: Pieces<Rows>,
}

impl Weights {
    /// The weights are the gradient of the job that is `adding` them up.
    pub fn new(job: &Pooling, adding: &Pooling) -> Result<Self> {
        let (windows, planes) = (Windows::of(job), Planes::of(job));
        let count = || {
            let op = Pool { reduce: Reduce::Sum, divisor: None, nan: Default::default(), ..job.op.clone() };
            let mut counting = job.forward_again(None).giving(op, DType::F64);
            counting.unpooled = TensorInfo::new(DType::U8, job.unpooled.shape());
            let mask = in_rows(Strided::of(&counting, Slot::Input), planes)?;
            Ok((Pooled::new(&counting)?, mask, zeroed(counting.unpooled.element_count())?))
        };
        let norms = job.op.reduce.norm_power().map(|power| Ok((Pooled::new(&job.norms())?, power)));
        Ok(Self {
            windows,
            factors: windows.factors(planes.inner),
            inner: planes.inner,
            input: job.tensor(Slot::Input).map(|_| Strided::of(job, Slot::Input)),
            gradient: Strided::of(job, Slot::Gradient),
            tallies: job.divides_by_tally().then(count).transpose()?,
            norms: norms.transpose()?,
            pieces: in_rows(Strided::of(adding, Slot::Gradient), planes)?,
        })
    }

    pub fn run(&mut self, input: &[u8], gradient: &[u8], weights: &mut [u8]) {
        let inner = self.inner;
        if let (Some((tallies, pieces, mask)), Some(stored)) = (&mut self.tallies, &self.input) {
            pieces.write(Some(mask), &|piece, mask, [row, _]| {
                let row = &mut row[..piece.ranges[0].len() * inner];
                for at in piece.rows() {
                    stored.decode_doubles(input, stored.address(at), inner, longs(row));
                    mask[pieces.byte_in(piece, at)..]
                        .iter_mut()
                        .zip(&*row)
                        .for_each(|(one, value)| *one = u8::from(!value.is_nan()));
                }
            });
            tallies.run(mask);
        }
        self.norms.iter_mut().for_each(|(norms, _)| norms.run(input));
        self.pieces.write(Some(weights), &|piece, weights, rows| {
            let [row, other] = rows.each_mut().map(|row| &mut row[..piece.ranges[0].len() * inner]);
            for at in piece.rows() {
                self.gradient.decode_doubles(gradient, self.gradient.address(at), inner, longs(row));
                vectorized!(_ => self.weigh(at, row, other));
                self.pieces.tensor.encode(&mut weights[self.pieces.byte_in(piece, at)..], inner, row);
            }
        });
    }

    #[inline(always)]
    fn weigh(&self, at: Coordinates, gradients: &mut [f64], row: &mut [f64]) {
        let read = |Pooled { tensor, bytes, .. }: &Pooled, row: &mut [f64]| {
            tensor.decode_doubles(bytes, tensor.address(at), self.inner, longs(row));
        };
        if self.windows.divides() {
            let (tall, deep) = (self.windows.side(1, at[1]), self.windows.side(2, at[2]));
            match &self.tallies {
                Some((tallies, ..)) => read(tallies, row),
                None => {
                    let (factors, outer) = (
                        &self.factors[at[0] * self.inner..],
                        f64::from(tall.counted) * f64::from(deep.counted),
                    );
                    row.iter_mut().zip(factors).for_each(|(divisor, factor)| *divisor = factor * outer);
                }
            }
            // An rms is a norm over the root of its divisor. A window with no taps that count gives nothing.
            self.norms.iter().for_each(|_| raise(row, 0.5));
            gradients.iter_mut().zip(&*row).for_each(|(gradient, divisor)| *gradient /= divisor.max(1.0));
        }
        if let Some((norms, power)) = &self.norms {
            read(norms, row);
            gradients
                .iter_mut()
                .zip(&*row)
                .for_each(|(gradient, norm)| *gradient = if norm.is_finite() { *gradient } else { f64::NAN });
            raise(row, power - 1.0);
            gradients.iter_mut().zip(&*row).for_each(|(gradient, &norm)| {
                *gradient = if norm == 0.0 { *gradient * 0.0 } else { *gradient / norm }
            });
        }
    }
}

/// Multiplies each element's sum of weights by its slope. An ignored NaN gets nothing.
pub struct Slopes {
    inner: usize,
    input: Strided,
    ignores_nan: bool,
    power: Option<f64>,
    sums: Strided,
    pieces: Pieces<Rows>,
}

impl Slopes {
    pub fn new(job: &Pooling, adding: &Pooling) -> Result<Self> {
        let planes = Planes::of(job);
        Ok(Self {
            inner: planes.inner,
            input: Strided::of(job, Slot::Input),
            ignores_nan: job.ignores_nan(),
            power: job.op.reduce.norm_power(),
            sums: Strided::of(adding, Slot::Output),
            pieces: in_rows(Strided::of(job, Slot::Output), planes)?,
        })
    }

    pub fn run(&self, input: &[u8], sums: &[u8], output: Option<&mut [u8]>) {
        let inner = self.inner;
        self.pieces.write(output, &|piece, output, rows| {
            let [values, results] = rows.each_mut().map(|row| &mut row[..piece.ranges[0].len() * inner]);
            for at in piece.rows() {
                self.input.decode_doubles(input, self.input.address(at), inner, longs(values));
                results.copy_from_slice(values);
                self.power.into_iter().for_each(|power| raise(results, power - 1.0));
                let sums = sums[self.sums.address(at) * 8..]
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&sum| f64::from_le_bytes(sum));
                for ((result, value), sum) in results.iter_mut().zip(&*values).zip(sums) {
                    // An element that is in no window gets nothing, even if it is infinite.
                    *result =
                        if self.power.is_some() && sum != 0.0 { result.copysign(*value) * sum } else { sum };
                }
                for (result, value) in results.iter_mut().zip(&*values).filter(|_| self.ignores_nan) {
                    *result = if value.is_nan() { 0.0 } else { *result };
                }
                self.pieces.tensor.encode(&mut output[self.pieces.byte_in(piece, at)..], inner, results);
            }
        });
    }
}
