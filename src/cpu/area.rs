//! Sums and means of area windows. Each row under a row of outputs is added in by its share, and the total is
//! then shared out across. Neighbouring windows have at most one element in common, so little is done twice.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::engine::{Buffers, Engine};
use super::folding::{Folding, Stack};
use super::reader::{Form, Reader};
use super::sink::{Destination, Sink};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::{Aligned, vectorized};
use super::weights::{Data, Weighed};
use super::windows::{Side, Window, Windows};
use crate::descriptor::Term;
use crate::geometry::{Coverage, Pooling};
use crate::total::{Adding, Total};
use crate::{DType, Result};

/// About how many elements of a row are added up at a time, and the most outputs of a unit of work.
const PIECE: usize = 1024;

/// What the traversal's rows hold.
#[derive(Clone, Copy)]
enum Terms {
    /// Plain values, all of which count.
    Values,
    Products,
    Totals(Adding),
}

impl Terms {
    /// Adds this `share` of each of `from` to `into`.
    #[inline(always)]
    fn add(self, into: &mut [u8], from: &[u8], share: f64) {
        match self {
            Self::Values | Self::Products => {
                let sums = cast_slice_mut::<_, f64>(into).iter_mut();
                sums.zip(cast_slice::<_, f64>(from)).for_each(|(sum, term)| *sum += share * term);
            }
            Self::Totals(adding) => {
                for (total, &more) in cast_slice_mut::<_, Total>(into).iter_mut().zip(cast_slice(from)) {
                    *total = adding.join(*total, adding.shared(more, share));
                }
            }
        }
    }
}

pub struct Area {
    terms: Terms,
    fold: Folding,
    reader: Reader,
    sink: Sink,
    planes: Planes,
    windows: Windows,
    area: [Coverage; 3],
    /// The windows along x, each with the shares of its first tap, of those in the middle, and of its last.
    wides: Vec<(Side, [f64; 3])>,
    /// The most pixels of a piece, and the most outputs of a unit.
    pixels: usize,
    team: Team<[Aligned; 4]>,
}

impl Area {
    /// For the fold of products.
    pub fn of_products(job: &Pooling, area: [Coverage; 3], fold: Folding, squares: bool) -> Result<Self> {
        match squares || job.has_weights() || job.missing().any() {
            true => Self::new(job, area, fold, Terms::Products, Form::Weighed(Weighed::Product { squares })),
            false => Self::new(job, area, fold, Terms::Values, Form::Real(DType::F64)),
        }
    }

    /// For the fold of totals.
    pub fn of_totals(job: &Pooling, area: [Coverage; 3], fold: Folding, term: Term) -> Result<Self> {
        Self::new(job, area, fold, Terms::Totals(Adding::new(job, term)), Form::Weighed(Weighed::Total(term)))
    }

    fn new(job: &Pooling, area: [Coverage; 3], fold: Folding, terms: Terms, form: Form) -> Result<Self> {
        let (planes, windows) = (Planes::of(job), Windows::of(job));
        let ([width, height, depth], pixels) =
            (job.axes.map(|axis| axis.outputs as usize), PIECE.div_ceil(planes.inner));
        let room = || Aligned::new((pixels * planes.inner * fold.acc_size) as u64);
        let units = planes.count * depth * height * width.div_ceil(pixels);
        let work = job.unpooled.element_count() + job.pooled.element_count();
        let with_shares = |(output, side): (usize, Side)| {
            let share = |tap: usize| area[0].share(output, side.first + tap);
            (side, [share(0), area[0].unit().into(), share(side.count - 1)])
        };
        Ok(Self {
            team: Team::new(units, work, || Ok([room()?, room()?, room()?, room()?]))?,
            reader: Reader::new(job, form),
            // Whatever is read, the sink is given sums and their weights.
            sink: Sink::new(job, Form::Weighed(Weighed::Present)),
            wides: windows.sides(0).into_iter().enumerate().map(with_shares).collect(),
            terms,
            fold,
            planes,
            windows,
            area,
            pixels,
        })
    }

    /// The first output of a unit of work, which is a stretch of one row.
    fn unit(&self, number: usize) -> Coordinates {
        let [width, height, depth] = self.windows.axes.map(|axis| axis.outputs as usize);
        let (row, stretch) = (number / width.div_ceil(self.pixels), number % width.div_ceil(self.pixels));
        let mut at = self.planes.row(row / height / depth, row % height, row / height % depth);
        at[0] = stretch * self.pixels;
        at
    }

    fn pool(&self, data: Data<'_>, at: Coordinates, rooms: &mut [Aligned; 4], into: &mut Destination<'_>) {
        let ([row, column, sums, accs], inner) = (rooms.each_mut().map(Aligned::get), self.planes.inner);
        let wides = &self.wides[at[0]..self.wides.len().min(at[0] + self.pixels)];
        let (pixel, [tall, deep]) =
            (inner * self.reader.element_size(), [1, 2].map(|along| self.windows.side(along, at[along])));
        let sums = &mut sums[..wides.len() * pixel];
        self.clear(sums);
        let end = wides.last().map_or(0, |(last, _)| last.first + last.count);
        for start in (wides[0].0.first..end).step_by(self.pixels) {
            let piece = start..end.min(start + self.pixels);
            let (row, column) = (&mut row[..piece.len() * pixel], &mut column[..piece.len() * pixel]);
            self.clear(column);
            for (y, z) in
                self.windows.taps(2, deep).flat_map(|z| self.windows.taps(1, tall).map(move |y| (y, z)))
            {
                self.reader.decode(data, self.reader.input.address([start, y, z, at[3], at[4]]), row);
                let share = self.area[1].share(at[1], y) * self.area[2].share(at[2], z);
                vectorized!(_ => self.terms.add(column, row, share));
            }
            self.share_out(column, piece, wides, sums);
        }

        let accs = match self.terms {
            Terms::Values => {
                let weight: f64 = self
                    .area
                    .iter()
                    .map(|it| f64::from(it.size) * f64::from(it.unit()) / f64::from(it.outputs))
                    .product();
                let pairs = cast_slice_mut::<_, [f64; 2]>(&mut accs[..2 * sums.len()]);
                pairs
                    .iter_mut()
                    .zip(cast_slice::<_, f64>(sums))
                    .for_each(|(pair, &sum)| *pair = [sum, weight]);
                &accs[..2 * sums.len()]
            }
            Terms::Products | Terms::Totals(_) => &*sums,
        };
        let window = Window::new([wides[0].0, tall, deep]);
        self.sink.write(
            &self.fold,
            (accs, Stack::one(accs.len())),
            (at, wides.len() * inner, inner),
            &[window],
            into,
        );
    }

    fn clear(&self, terms: &mut [u8]) {
        match self.terms {
            Terms::Values => terms.fill(0),
            Terms::Products | Terms::Totals(_) => self.fold.fill_empty(terms, Stack::one(terms.len())),
        }
    }

    /// Adds the pixels of `piece`, which are in `column`, to the windows that have them.
    fn share_out(&self, column: &[u8], piece: Range<usize>, wides: &[(Side, [f64; 3])], sums: &mut [u8]) {
        let pixel = column.len() / piece.len();
        let first = wides.partition_point(|(side, _)| side.first + side.count <= piece.start);
        let windows = wides[first..].iter().zip(sums[first * pixel..].chunks_exact_mut(pixel));
        for ((side, shares), sum) in windows.take_while(|((side, _), _)| side.first < piece.end) {
            let last = side.first + side.count - 1;
            for x in side.first.max(piece.start)..piece.end.min(last + 1) {
                let share = shares[usize::from(x > side.first) * (1 + usize::from(x == last))];
                self.terms.add(sum, &column[(x - piece.start) * pixel..][..pixel], share);
            }
        }
    }
}

impl Engine for Area {
    fn name(&self) -> String {
        format!("area_{}", self.fold.name)
    }

    fn run(&mut self, Buffers { input, weights, output, .. }: Buffers<'_>) {
        self.team.run(
            (Part::whole(output), Part::whole(None)),
            |into, unit| self.sink.split(into, self.unit(unit)),
            |units, mut into, rooms| {
                units.for_each(|unit| {
                    self.pool(Data { elements: input, weights }, self.unit(unit), rooms, &mut into)
                });
            },
        );
    }
}
