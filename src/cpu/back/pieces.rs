//! Cuts a tensor into boxes that follow each other in memory, for threads to write.

use std::ops::Range;

use crate::Result;
use crate::cpu::tensors::{Coordinates, Planes, Strided};
use crate::cpu::threads::{Part, Team};

/// A row of more elements than this is cut up, unless pieces are to be taller than one row.
pub const LONGEST_ROW: usize = 8192;
/// A piece that is several slices deep has at most this many elements.
const LARGEST_SLAB: usize = 1 << 19;

/// Part of a plane: some of one row, whole rows of one slice, or whole slices.
#[derive(Clone)]
pub struct Piece {
    /// Its first element.
    pub at: Coordinates,
    pub ranges: [Range<usize>; 3],
}

impl Piece {
    /// The first element of each of its rows.
    pub fn rows(&self) -> impl Iterator<Item = Coordinates> {
        let ([x, .., channel, batch], [_, ys, zs]) = (self.at, &self.ranges);
        zs.clone().flat_map(move |z| ys.clone().map(move |y| [x, y, z, channel, batch]))
    }
}

pub struct Pieces<W> {
    pub tensor: Strided,
    planes: Planes,
    /// The most pixels of a piece along x, y and z.
    sizes: [usize; 3],
    team: Team<W>,
}

impl<W: Send> Pieces<W> {
    /// Pieces have at least the `least` pixels along each axis that they are cut across. `workspace` is given their sizes.
    pub fn new(
        tensor: Strided,
        planes: Planes,
        least: [usize; 3],
        workspace: &dyn Fn([usize; 3]) -> Result<W>,
    ) -> Result<Self> {
        let [width, height, depth, ..] = tensor.sizes;
        let pixels = LONGEST_ROW / planes.inner;
        let mut sizes = [pixels, pixels / width, pixels / width / height];
        sizes = [0, 1, 2].map(|along| sizes[along].max(least[along]).clamp(1, tensor.sizes[along]));
        if sizes[2] > 1 && sizes[1] < height {
            let is_modest = (width * planes.inner * height).saturating_mul(sizes[2]) <= LARGEST_SLAB;
            (sizes[1], sizes[2]) = if is_modest { (height, sizes[2]) } else { (sizes[1], 1) };
        }
        if sizes[1] > 1 || sizes[2] > 1 {
            sizes[0] = width;
        }
        let count =
            planes.count * width.div_ceil(sizes[0]) * height.div_ceil(sizes[1]) * depth.div_ceil(sizes[2]);
        let work = 2 * (planes.count * planes.inner * width * height * depth) as u64;
        Ok(Self { tensor, planes, sizes, team: Team::new(count, work, || workspace(sizes))? })
    }

    fn piece(&self, mut number: usize) -> Piece {
        let ranges: [_; 3] = std::array::from_fn(|along| {
            let (size, all) = (self.sizes[along], self.tensor.sizes[along]);
            let start = number % all.div_ceil(size) * size;
            number /= all.div_ceil(size);
            start..all.min(start + size)
        });
        let mut at = self.planes.row(number, ranges[1].start, ranges[2].start);
        at[0] = ranges[0].start;
        Piece { at, ranges }
    }

    /// Calls `work` with each piece, and the bytes of the tensor from that piece on.
    pub fn write(&self, bytes: Option<&mut [u8]>, work: &(dyn Fn(&Piece, &mut [u8], &mut W) + Sync)) {
        let byte = |piece: &Piece| self.tensor.address(piece.at) * self.tensor.dtype.size();
        self.team.run(
            Part::whole(bytes),
            |bytes, number| bytes.split(byte(&self.piece(number))),
            |numbers, mut bytes, workspace| {
                for piece in numbers.map(|number| self.piece(number)) {
                    work(
                        &piece,
                        bytes.from(byte(&piece)).expect("going back always has an output"),
                        workspace,
                    );
                }
            },
        );
    }

    /// Where a row of `piece` begins among the bytes that [`write`](Self::write) gives.
    #[inline]
    pub fn byte_in(&self, piece: &Piece, row: Coordinates) -> usize {
        (self.tensor.address(row) - self.tensor.address(piece.at)) * self.tensor.dtype.size()
    }
}
