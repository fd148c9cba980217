//! Norms of `f64`s, whose squares may be too large or too small for one. Few inputs have any such element.

use super::engine::{Buffers, Engine};
use super::tensors::{Planes, Strided, longs};
use super::vectors::vectorized;
use crate::geometry::{Frame, Pooling};
use crate::{Result, Slot};

/// Between these magnitudes, any number of squares can be added up.
const ORDINARY: [f64; 2] = [1e-140, 1e140];
/// How many elements are looked at together.
const PIECE: usize = 4096;

/// Runs one of two engines for the same job, by whether all of the input is ordinary.
pub struct UnlessExtreme {
    quick: Box<dyn Engine>,
    careful: Box<dyn Engine>,
    input: Strided,
    planes: Planes,
    /// The element of a constant border.
    constant: f64,
    row: Vec<f64>,
}

impl UnlessExtreme {
    pub fn boxed(job: &Pooling, quick: Box<dyn Engine>, careful: Box<dyn Engine>) -> Result<Box<dyn Engine>> {
        let (input, planes) = (Strided::of(job, Slot::Input), Planes::of(job));
        let constant = job.frame().map_or(0.0, |Frame { constant, .. }| f64::from_bits(constant));
        let row =
            crate::tensor::zeroed((PIECE.div_ceil(planes.inner).min(input.sizes[0]) * planes.inner) as u64)?;
        Ok(Box::new(Self { quick, careful, input, planes, constant, row }))
    }

    fn has_extremes(&mut self, bytes: &[u8]) -> bool {
        let (input, planes, [width, height, depth, ..]) = (self.input, self.planes, self.input.sizes);
        let is_extreme = |value: f64| {
            let size = value.abs();
            ((size > 0.0) & (size < ORDINARY[0])) | ((size > ORDINARY[1]) & (size < f64::INFINITY))
        };
        let pixels = self.row.len() / planes.inner;
        let rows = (0..planes.count * depth * height)
            .map(|row| planes.row(row / height / depth, row % height, row / height % depth));
        let mut pieces = rows.flat_map(|[_, y, z, channel, batch]| {
            (0..width).step_by(pixels).map(move |x| [x, y, z, channel, batch])
        });
        is_extreme(self.constant)
            || pieces.any(|at| {
                let row = &mut self.row[..pixels.min(width - at[0]) * planes.inner];
                input.decode_doubles(bytes, input.address(at), planes.inner, longs(row));
                vectorized!(_ => row.iter().fold(false, |any, &value| any | is_extreme(value)))
            })
    }
}

impl Engine for UnlessExtreme {
    fn name(&self) -> String {
        self.quick.name()
    }

    fn run(&mut self, buffers: Buffers<'_>) {
        if self.has_extremes(buffers.input) { self.careful.run(buffers) } else { self.quick.run(buffers) }
    }
}
