//! Turns accumulators into elements and indices.

use super::folding::{Folding, Stack};
use super::limits::Limits;
use super::numbers::between;
use super::powers::raise;
use super::reader::Form;
use super::tensors::{Coordinates, Strided};
use super::threads::Part;
use super::vectors::{LANES, Long, Word, vectorized};
use super::weights::Weighed;
use super::windows::{Numbering, Window};
use crate::geometry::{CHANNEL, Finish, Pooling, compared_bits};
use crate::{DType, NO_INDEX, Slot};

/// How many outputs go through a buffer at a time, if they can't be written where they belong.
pub const AT_A_TIME: usize = 256;

/// One thread's stretch of the output and of the indices. Either may be absent.
pub type Destination<'a> = (Part<'a, u8>, Part<'a, u32>);

pub struct Sink {
    pub values: Strided,
    pub indices: Option<(Strided, Numbering)>,
    /// Whether the fold takes, and so can give, elements of the output's type and scale.
    pub alike: bool,
    /// Whether it gives `f32`s instead, which need only be rounded to the output's 16 bits.
    narrows: bool,
    /// The clamp's bounds, divided by the output's scale.
    bounds: [f64; 2],
    pub limits: Limits,
    /// The same as that of the limits, unless the sink narrows.
    finish: Finish,
    /// The power that undoes that of the fold's elements.
    root: Option<f64>,
    /// If the fold counts taps, the sink only marks the windows that have fewer than this.
    least: Option<u32>,
}

impl Sink {
    pub fn new(job: &Pooling, form: Form) -> Self {
        let values = Strided::of(job, Slot::Output);
        let (mut limits, scale) = (Limits::new(job), job.pooled.quantization().unwrap_or_default().scale());
        let bounds = job.clamp().map(|bound| bound.to_f64() / f64::from(scale));
        let narrows = form == Form::Real(DType::F32) && values.dtype.is_float() && values.dtype.size() == 2;
        if narrows {
            limits.finish.missing = DType::F32.nearest(values.dtype.value(limits.finish.missing));
        }
        let indices = |indices| (Strided::of(job, Slot::Indices), Numbering::new(job, indices));
        Self {
            values,
            indices: job.op.indices.map(indices),
            alike: !limits.finish.converts
                && (matches!(form, Form::Stored(_)) || form == Form::Real(values.dtype)),
            narrows,
            bounds,
            limits,
            finish: job.finish(),
            least: job.least_count().filter(|_| form == Form::Weighed(Weighed::Count)),
            root: if let Form::Powers(power) = form { Some(power.recip()) } else { None },
        }
    }

    /// Where the outputs from `at` begin, in bytes of values and in indices.
    #[inline]
    pub fn addresses(&self, at: Coordinates) -> (usize, usize) {
        (
            self.values.address(at) * self.values.dtype.size(),
            self.indices.as_ref().map_or(0, |(indices, _)| indices.address(at)),
        )
    }

    /// Cuts a destination where the outputs from `at` begin.
    pub fn split<'a>(
        &self,
        (values, indices): Destination<'a>,
        at: Coordinates,
    ) -> (Destination<'a>, Destination<'a>) {
        let (value_address, index_address) = self.addresses(at);
        let (values, indices) = (values.split(value_address), indices.split(index_address));
        ((values.0, indices.0), (values.1, indices.1))
    }

    /// Writes a stack of rows from `at`, each of `count` outputs with `inner` channels to a pixel.
    ///
    /// There is one window for all of them, or one for each pixel of a row of at most [`AT_A_TIME`] outputs. Either
    /// every window has taps, or none has.
    #[inline]
    pub fn write(
        &self,
        fold: &Folding,
        (accs, stack): (&[u8], Stack),
        (at, count, inner): (Coordinates, usize, usize),
        windows: &[Window],
        (values, indices): &mut Destination<'_>,
    ) {
        let (value_address, index_address) = self.addresses(at);
        let (row, size) =
            (|number: usize| &accs[number * stack.pitch..][..stack.length], self.values.dtype.size());
        if let Some(bytes) = values.from(value_address) {
            if let Some(least) = self.least {
                let pitch = self.values.strides[1] * size;
                return (0..stack.rows)
                    .for_each(|number| self.mark(row(number), inner, least, &mut bytes[number * pitch..]));
            }
            if self.alike
                && !fold.gives_bits
                && fold.element_size == size
                && windows[0].taps > 0.0
                && self.values.is_run(inner, count)
            {
                fold.finish(accs, stack, windows, &self.limits, (bytes, self.values.strides[1]));
            } else if self.narrows && count <= AT_A_TIME && windows[0].taps > 0.0 {
                self.write_narrowed(fold, (accs, stack), [count, inner], windows, bytes);
            } else {
                for number in 0..stack.rows {
                    self.write_in_pieces(
                        fold,
                        row(number),
                        inner,
                        windows,
                        &mut bytes[number * self.values.strides[1] * size..],
                    );
                }
            }
            if self.limits.finish.avoids_nodata && !fold.gives_bits && windows[0].taps > 0.0 {
                for number in 0..stack.rows {
                    let bytes = &mut bytes[number * self.values.strides[1] * size..];
                    self.avoid_nodata(fold, row(number), inner, windows, bytes);
                }
            }
        }
        if let (Some((dense, numbering)), Some(indices)) = (&self.indices, indices.from(index_address)) {
            let [x, y, z, channel, batch] = at;
            for number in 0..stack.rows {
                let indices = &mut indices[number * dense.strides[1]..][..count];
                write_indices(
                    fold,
                    numbering,
                    row(number),
                    ([x, y + number, z, channel, batch], inner),
                    &windows[0],
                    indices,
                );
            }
        }
    }

    fn mark(&self, counts: &[u8], inner: usize, least: u32, bytes: &mut [u8]) {
        let counts = bytemuck::cast_slice::<_, f64>(counts).iter().enumerate();
        for (number, _) in counts.filter(|(_, count)| **count < least.into()) {
            self.finish.dtype.store(bytes, self.values.offset(number, inner), self.finish.missing);
        }
    }

    /// Moves the results of real taps that have come out as nodata. Few rows have any.
    fn avoid_nodata(&self, fold: &Folding, accs: &[u8], inner: usize, windows: &[Window], bytes: &mut [u8]) {
        let (finish, count) = (&self.finish, accs.len() / fold.acc_size);
        let (dtype, step) = (finish.dtype, if windows.len() > 1 { count } else { AT_A_TIME });
        for first in (0..count).step_by(step) {
            let length = step.min(count - first);
            let may_hold = |bytes: &[u8], start: usize, length: usize| {
                !self.values.is_run(inner, count)
                    || holds(finish, dtype.size(), &bytes[start * dtype.size()..][..length * dtype.size()])
            };
            if !may_hold(bytes, first, length) {
                continue;
            }
            let (reals, missing) = (&mut [0.0; AT_A_TIME][..length], &mut [false; AT_A_TIME][..length]);
            fold.reals(&accs[first * fold.acc_size..][..length * fold.acc_size], windows, reals, missing);
            for start in (0..length).step_by(LANES) {
                let lanes = start..length.min(start + LANES);
                if !missing[lanes.clone()].contains(&false) || !may_hold(bytes, first + start, lanes.len()) {
                    continue;
                }
                for number in lanes.filter(|&number| !missing[number]) {
                    let offset = match inner {
                        1 => (first + number) * self.values.strides[0],
                        _ => self.values.offset(first + number, inner),
                    };
                    if finish.is_nodata(dtype.load(bytes, offset)) {
                        dtype.store(bytes, offset, finish.instead_of_nodata(reals[number]));
                    }
                }
            }
        }
    }

    /// Short rows, such as those at an edge, are finished as many at a time as the buffer holds.
    fn write_narrowed(
        &self,
        fold: &Folding,
        (accs, stack): (&[u8], Stack),
        [count, inner]: [usize; 2],
        windows: &[Window],
        bytes: &mut [u8],
    ) {
        let (mut floats, together) = ([Word::default(); AT_A_TIME], AT_A_TIME / count);
        for first in (0..stack.rows).step_by(together) {
            let rows = Stack { rows: together.min(stack.rows - first), ..stack };
            fold.finish(
                &accs[first * stack.pitch..],
                rows,
                windows,
                &self.limits,
                (floats.as_flattened_mut(), count),
            );
            for (number, row) in (first..first + rows.rows).zip(floats.chunks(count)) {
                self.values.narrow(
                    &mut bytes[number * self.values.strides[1] * size_of::<u16>()..],
                    inner,
                    row,
                );
            }
        }
    }

    fn write_in_pieces(
        &self,
        fold: &Folding,
        accs: &[u8],
        inner: usize,
        windows: &[Window],
        bytes: &mut [u8],
    ) {
        let (count, dtype) = (accs.len() / fold.acc_size, self.values.dtype);
        // Whole pixels at a time, or else parts of one.
        let span = if inner <= AT_A_TIME { count } else { inner };
        let step = if inner <= AT_A_TIME { AT_A_TIME / inner * inner } else { AT_A_TIME };
        for first in (0..count).step_by(span).flat_map(|start| (start..start + span).step_by(step)) {
            let length = step.min((first / span + 1) * span - first);
            let (accs, channels) =
                (&accs[first * fold.acc_size..][..length * fold.acc_size], inner.min(length));
            let bytes = &mut bytes[self.values.offset(first, inner) * dtype.size()..];
            if windows[0].taps == 0.0 {
                (0..length).for_each(|number| {
                    dtype.store(bytes, self.values.offset(number, channels), self.limits.finish.empty)
                });
            } else if fold.gives_bits {
                let bits = &mut [0; AT_A_TIME][..length];
                fold.bits(accs, windows, &self.finish, bits);
                self.values.scatter(bytes, channels, bytemuck::cast_slice(bits), size_of::<u64>());
            } else if self.alike || self.narrows {
                let elements = &mut [0; AT_A_TIME * size_of::<Long>()][..length * fold.element_size];
                fold.finish(accs, Stack::one(accs.len()), windows, &self.limits, (elements, 0));
                match self.narrows {
                    true => self.values.narrow(bytes, channels, elements.as_chunks().0),
                    false => self.values.scatter(bytes, channels, elements, fold.element_size),
                }
            } else {
                self.write_converted(fold, accs, [length, channels], windows, bytes);
            }
        }
    }

    fn write_converted(
        &self,
        fold: &Folding,
        accs: &[u8],
        [length, channels]: [usize; 2],
        windows: &[Window],
        bytes: &mut [u8],
    ) {
        let (reals, missing) = (&mut [0.0; AT_A_TIME][..length], &mut [false; AT_A_TIME][..length]);
        let (finish, [low, high]) = (self.limits.finish, self.bounds);
        fold.reals(accs, windows, reals, missing);
        self.root.into_iter().for_each(|root| raise(reals, root));
        vectorized!(_ => reals.iter_mut().for_each(|real| *real = between(*real * finish.scale, [low, high])));
        self.values.encode(bytes, channels, reals);
        if missing.iter().fold(false, |any, &missing| any | missing) {
            for number in (0..length).filter(|&number| missing[number]) {
                finish.dtype.store(bytes, self.values.offset(number, channels), finish.missing);
            }
        }
    }
}

/// Whether any of these elements, which have `size` bytes, is nodata.
#[inline(always)]
pub fn holds(finish: &Finish, size: usize, bytes: &[u8]) -> bool {
    let (nodata, compared) = (finish.missing, compared_bits(finish.dtype, finish.missing));
    macro_rules! any {
        ($lane:ty) => {{
            let differences =
                bytes.as_chunks().0.iter().map(|&bits| <$lane>::from_le_bytes(bits) ^ nodata as $lane);
            differences.fold(false, |any, difference| any | (difference & compared as $lane == 0))
        }};
    }
    match size {
        1 => any!(u8),
        2 => any!(u16),
        4 => any!(u32),
        _ => any!(u64),
    }
}

fn write_indices(
    fold: &Folding,
    numbering: &Numbering,
    accs: &[u8],
    (at, inner): (Coordinates, usize),
    window: &Window,
    indices: &mut [u32],
) {
    if window.taps == 0.0 {
        return indices.fill(NO_INDEX);
    }
    fold.positions(accs, indices);
    // Only a fold that gives bits can find that a window has no weight.
    if !numbering.linear || fold.gives_bits {
        for (number, index) in indices.iter_mut().enumerate().filter(|(_, index)| **index != NO_INDEX) {
            let [x, y, z, channel, batch] = at;
            *index = numbering.index(*index, [x + number / inner, y, z, channel + number % inner, batch]);
        }
        return;
    }
    let (base, scale) = (numbering.base(at), numbering.strides[0]);
    let per_channel = if inner == 1 { 0 } else { numbering.strides[CHANNEL] };
    if (base, scale, per_channel) == (0, 1, 0) {
        return;
    }
    let run = if per_channel == 0 { indices.len() } else { inner };
    vectorized!(_ => {
        for indices in indices.chunks_mut(run) {
            for (channel, index) in indices.iter_mut().enumerate() {
                *index = index.wrapping_mul(scale).wrapping_add(base).wrapping_add((channel as u32).wrapping_mul(per_channel));
            }
        }
    });
}
