//! Reads a tensor together with its weights.

use bytemuck::{cast, cast_slice_mut};

use super::tensors::{Coordinates, Strided, longs};
use super::vectors::Long;
use crate::descriptor::Term;
use crate::geometry::{BATCH, CHANNEL, Missing, Pooling};
use crate::total::{Adding, Total};
use crate::{DType, Slot};

/// The bytes of a job's input, and of its weights if it has any.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub elements: &'a [u8],
    pub weights: &'a [u8],
}

/// What an element and its weight become, for the folds of `folds/weighted.rs`.
#[derive(Clone, Copy, PartialEq)]
pub enum Weighed {
    /// Two `f64`s: its term times its weight, and that weight. See [`NO_WEIGHT`].
    Product {
        squares: bool,
    },
    Total(Term),
    /// Its bits, and 1 if it has any weight.
    Present,
    /// Two `f64`s: its value, and 1 if it has any weight and isn't missing.
    Counted,
    /// Just the second of those.
    Count,
}

/// The product of a tap that has no weight. One that is missing has a weight of +0, so the sign of a sum of
/// nothing but zeros tells which its window is.
pub const NO_WEIGHT: [f64; 2] = [0.0, -0.0];

impl Weighed {
    pub fn size(self) -> usize {
        match self {
            Self::Total(_) => size_of::<Total>(),
            Self::Count => size_of::<Long>(),
            Self::Product { .. } | Self::Present | Self::Counted => 2 * size_of::<Long>(),
        }
    }
}

/// How many elements are decoded at a time.
const PIECE: usize = 256;

#[derive(Clone, Copy)]
pub struct Weights {
    form: Weighed,
    input: Strided,
    /// A job with area windows may have none.
    weights: Option<Strided>,
    missing: Missing,
    adding: Adding,
    /// The axes from the innermost on, in the order in which the traversals number elements.
    order: [usize; 5],
}

impl Weights {
    pub fn new(job: &Pooling, form: Weighed) -> Self {
        Self {
            form,
            input: Strided::of(job, Slot::Input),
            weights: job.tensor(Slot::Weights).map(|_| Strided::of(job, Slot::Weights)),
            missing: job.missing(),
            adding: Adding::new(job, if let Weighed::Total(term) = form { term } else { Term::Value }),
            order: if job.channels_last() { [CHANNEL, 0, 1, 2, BATCH] } else { [0, 1, 2, CHANNEL, BATCH] },
        }
    }

    /// A dense tensor of the input's shape. The two real ones have strides of their own, so the traversals are
    /// given the addresses of this one.
    pub fn numbering(&self) -> Strided {
        let (mut dense, mut stride) = (self.input.broadcast(), 1);
        for axis in self.order {
            (dense.strides[axis], stride) = (stride, stride * dense.sizes[axis]);
        }
        dense
    }

    /// The same for a constant border, which weighs 1.
    pub fn of_a_constant(self) -> Self {
        Self { input: self.input.broadcast(), weights: None, ..self }
    }

    /// Fills `into` with the elements from number `start` on. A pixel has `inner` channels.
    pub fn decode(&self, data: Data<'_>, mut start: usize, inner: usize, mut into: &mut [u8]) {
        while !into.is_empty() {
            let (mut at, mut rest) = ([0; 5], start);
            for axis in self.order {
                (at[axis], rest) = (rest % self.input.sizes[axis], rest / self.input.sizes[axis]);
            }
            // Whole pixels up to the end of the row, or else a part of one.
            let (left, in_pixel) = (into.len() / self.form.size(), inner - at[CHANNEL] % inner);
            let pixels = (PIECE.min(left) / inner).min(self.input.sizes[0] - at[0]);
            let length =
                if in_pixel == inner && pixels > 0 { pixels * inner } else { in_pixel.min(PIECE).min(left) };
            let piece =
                into.split_off_mut(..length * self.form.size()).expect("it is no longer than what is left");
            self.decode_piece(data, at, inner.min(length), piece);
            start += length;
        }
    }

    fn decode_piece(&self, data: Data<'_>, at: Coordinates, inner: usize, into: &mut [u8]) {
        let (input, length) = (&self.input, into.len() / self.form.size());
        let (weights, bits) = (&mut [1.0; PIECE][..length], &mut [0_u64; PIECE][..length]);
        if let Some(tensor) = &self.weights {
            tensor.read_weights(data.weights, at, inner, weights);
        }
        if self.missing.any() || matches!(self.form, Weighed::Total(_) | Weighed::Present) {
            input.gather(data.elements, input.address(at), inner, cast_slice_mut(bits), size_of::<u64>());
        }
        let taps = bits.iter().zip(&*weights);
        let count = |(&bits, &weight): (&u64, &f64)| f64::from(weight > 0.0 && !self.missing.has(bits));
        match self.form {
            Weighed::Count => into
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(taps)
                .for_each(|(into, tap)| *into = count(tap).to_le_bytes()),
            Weighed::Counted => {
                let values = &mut [0.0; PIECE][..length];
                input.decode_doubles(data.elements, input.address(at), inner, longs(values));
                for ((into, &value), tap) in into.as_chunks_mut::<16>().0.iter_mut().zip(&*values).zip(taps) {
                    *into = cast([value, count(tap)]);
                }
            }
            Weighed::Product { squares } => {
                let (values, may_miss) = (&mut [0.0; PIECE][..length], self.missing.any());
                input.decode_doubles(data.elements, input.address(at), inner, longs(values));
                for ((into, &value), (&bits, &weight)) in
                    into.as_chunks_mut::<16>().0.iter_mut().zip(&*values).zip(taps)
                {
                    let product = if squares { [value * value, 1.0] } else { [value * weight, weight] };
                    let product = if may_miss && self.missing.has(bits) { [0.0; 2] } else { product };
                    *into = cast(if weight > 0.0 { product } else { NO_WEIGHT });
                }
            }
            Weighed::Total(_) => {
                for (into, (&bits, &weight)) in into.chunks_exact_mut(self.form.size()).zip(taps) {
                    let value = (!self.missing.has(bits)).then(|| input.dtype.value(bits));
                    into.copy_from_slice(bytemuck::bytes_of(&self.adding.tap(value, weight.max(0.0))));
                }
            }
            Weighed::Present => {
                for (into, (&bits, &weight)) in into.as_chunks_mut::<16>().0.iter_mut().zip(taps) {
                    *into = cast([bits, (weight > 0.0).into()]);
                }
            }
        }
    }
}

impl Strided {
    /// Reads this tensor of weights along the row from `at`.
    pub fn read_weights(&self, bytes: &[u8], at: Coordinates, inner: usize, into: &mut [f64]) {
        let start = self.address(at);
        if self.is_run(inner, into.len()) {
            return self.decode_doubles(bytes, start, inner, longs(into));
        }
        match self.dtype {
            DType::U8 => {
                self.each(inner, into.len(), |number, offset| into[number] = bytes[start + offset].into())
            }
            _ => self.each(inner, into.len(), |number, offset| {
                into[number] = f32::from_le_bytes(bytes.as_chunks().0[start + offset]).into();
            }),
        }
    }
}
