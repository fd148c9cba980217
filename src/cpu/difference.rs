//! The last step of a gradient, a top-hat or a black-hat: each element less that of a second tensor.

use bytemuck::{cast_slice, cast_slice_mut};

use super::engine::{Buffers, Engine};
use super::folding::{Folding, Stack};
use super::folds::{ExactSum, Skipped, WideSum};
use super::reader::Form;
use super::sink::{Destination, Sink};
use super::tensors::{Coordinates, Planes, Strided, longs};
use super::threads::{Part, Team};
use super::vectors::{Aligned, Long, vectorized};
use super::windows::{Side, Window};
use crate::geometry::{Missing, Pooling};
use crate::{DType, Result, Slot};

/// About how many elements are subtracted at a time.
const PIECE: usize = 2048;

/// What a difference is made as.
enum Making {
    /// The output's own element, which is an unsigned integer of the input's size.
    Keys,
    /// A sum with one term, for a sink to finish: an `f64`, or an integer that might not fit one.
    Real(Folding, Skipped),
    Exact(Folding),
}

pub struct Difference {
    making: Making,
    /// What is subtracted from, and what is subtracted. The first is in the weights' slot if they are `reversed`.
    tensors: [Strided; 2],
    reversed: bool,
    missing: Missing,
    sink: Sink,
    planes: Planes,
    /// The pixels of a piece.
    pixels: usize,
    team: Team<[Aligned; 3]>,
}

impl Difference {
    pub fn new(job: &Pooling, reversed: bool) -> Result<Self> {
        let (planes, dtype, finish) = (Planes::of(job), job.unpooled.dtype(), job.finish());
        let is_unsigned = finish.dtype.integer_range() == Some((0, dtype.ones().into()));
        let is_plain = !finish.rescales && job.op.clamp.is_none() && job.op.nodata.is_none();
        let (making, form) = match dtype {
            _ if is_unsigned && is_plain && job.pooled.nearest(0.into()) == 0 => {
                (Making::Keys, Form::Stored(dtype.size()))
            }
            DType::U64 | DType::I64 => (Making::Exact(Folding::new(ExactSum::new(job))), Form::Stored(8)),
            _ => (
                Making::Real(Folding::new(WideSum::<Long>::new(job, false)), Skipped::of(job)),
                Form::Real(DType::F64),
            ),
        };
        let mut tensors = [Slot::Input, Slot::Weights].map(|slot| Strided::of(job, slot));
        tensors.rotate_left(reversed.into());
        let ([width, height, depth, ..], pixels) = (tensors[0].sizes, PIECE.div_ceil(planes.inner));
        let room = |size: usize| Aligned::new((pixels.min(width) * planes.inner) as u64 * size as u64);
        let workspace =
            || Ok([room(size_of::<Long>())?, room(size_of::<Long>())?, room(size_of::<[i128; 2]>())?]);
        let units = planes.count * depth * height * width.div_ceil(pixels);
        let team = Team::new(units, job.pooled.element_count(), workspace)?;
        Ok(Self {
            making,
            tensors,
            reversed,
            missing: job.missing(),
            sink: Sink::new(job, form),
            planes,
            pixels,
            team,
        })
    }

    /// The first output of a unit of work, which is a piece of one row.
    fn unit(&self, number: usize) -> Coordinates {
        let [width, height, depth, ..] = self.tensors[0].sizes;
        let (row, piece) = (number / width.div_ceil(self.pixels), number % width.div_ceil(self.pixels));
        let mut at = self.planes.row(row / height / depth, row % height, row / height % depth);
        at[0] = piece * self.pixels;
        at
    }

    fn subtract(
        &self,
        data: [&[u8]; 2],
        at: Coordinates,
        rooms: &mut [Aligned; 3],
        into: &mut Destination<'_>,
    ) {
        let ([own, other, accs], dtype, inner) =
            (rooms.each_mut().map(Aligned::get), self.tensors[0].dtype, self.planes.inner);
        let count = self.pixels.min(self.tensors[0].sizes[0] - at[0]) * inner;
        let size = if let Making::Keys = self.making { dtype.size() } else { size_of::<Long>() };
        let (own, other) = (&mut own[..count * size], &mut other[..count * size]);
        for ((tensor, bytes), row) in self.tensors.iter().zip(data).zip([&mut *own, &mut *other]) {
            match self.making {
                Making::Real(..) => {
                    tensor.decode_doubles(bytes, tensor.address(at), inner, longs(cast_slice_mut(row)))
                }
                Making::Keys | Making::Exact(_) => tensor.gather(bytes, tensor.address(at), inner, row, size),
            }
        }
        let sign = self.missing.keys.sign;
        let fold = match &self.making {
            Making::Keys => {
                subtract_keys(own, other, size, sign);
                let bytes =
                    into.0.from(self.sink.addresses(at).0).expect("a job with no indices has an output");
                return self.sink.values.scatter(bytes, inner, own, size);
            }
            Making::Real(fold, skipped) => {
                let least = if dtype.is_float() { f64::NEG_INFINITY } else { 0.0 };
                let pairs = cast_slice::<_, f64>(own).iter().zip(cast_slice::<_, f64>(other));
                vectorized!(_ => for (acc, (&own, &other)) in cast_slice_mut::<_, [f64; 2]>(accs).iter_mut().zip(pairs) {
                    let difference = if own - other < least { least } else { own - other };
                    *acc = if skipped.has(own) | skipped.has(other) { [0.0; 2] } else { [difference, 1.0] };
                });
                fold
            }
            Making::Exact(fold) => {
                let pairs = cast_slice::<_, u64>(own).iter().zip(cast_slice::<_, u64>(other));
                for (acc, (&own, &other)) in cast_slice_mut::<_, [i128; 2]>(accs).iter_mut().zip(pairs) {
                    let counts = !self.missing.has(own) && !self.missing.has(other);
                    *acc = [(own ^ sign).saturating_sub(other ^ sign).into(), counts.into()];
                }
                fold
            }
        };
        let (accs, window) = (&accs[..count * fold.acc_size], Window::new([Side::one(0); 3]));
        self.sink.write(fold, (accs, Stack::one(accs.len())), (at, count, inner), &[window], into);
    }
}

/// Takes each integer of `other` from that of `own`, and stops at zero.
fn subtract_keys(own: &mut [u8], other: &[u8], size: usize, sign: u64) {
    macro_rules! subtract {
        ($lane:ty) => {
            vectorized!(_ => for (own, other) in cast_slice_mut::<_, $lane>(own).iter_mut().zip(cast_slice::<_, $lane>(other)) {
                *own = (*own ^ sign as $lane).saturating_sub(other ^ sign as $lane);
            })
        };
    }
    match size {
        1 => subtract!(u8),
        2 => subtract!(u16),
        4 => subtract!(u32),
        _ => subtract!(u64),
    }
}

impl Engine for Difference {
    fn name(&self) -> String {
        "difference".into()
    }

    fn run(&mut self, Buffers { input, weights, output, .. }: Buffers<'_>) {
        let data = if self.reversed { [weights, input] } else { [input, weights] };
        self.team.run(
            (Part::whole(output), Part::whole(None)),
            |into, unit| self.sink.split(into, self.unit(unit)),
            |units, mut into, rooms| {
                units.for_each(|unit| self.subtract(data, self.unit(unit), rooms, &mut into))
            },
        );
    }
}
