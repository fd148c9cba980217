//! Jobs whose results don't lie in the order in which the traversals make them, as when an axis that is kept
//! apart lies among three that are pooled. Such a result is made dense, and then moved into place.

use super::engine::{Buffers, Engine};
use super::tensors::{Planes, Strided};
use super::vectors::Aligned;
use crate::geometry::Pooling;
use crate::{Result, Slot};

pub struct Reordered {
    engine: Box<dyn Engine>,
    output: Moved,
    indices: Option<Moved>,
    writes_indices: bool,
}

/// A tensor of the caller's, and room for it in the traversals' order.
struct Moved {
    tensor: Strided,
    planes: Planes,
    room: Aligned,
}

pub fn is_needed(job: &Pooling) -> bool {
    !job.output.is_ascending() || job.tensor(Slot::Indices).is_some_and(|indices| !indices.is_ascending())
}

impl Reordered {
    pub fn new(job: &Pooling, engine: fn(&Pooling) -> Result<Box<dyn Engine>>) -> Result<Self> {
        let moved = |slot, info: &crate::TensorInfo| {
            let room = Aligned::new(info.dense(info.shape()).buffer_size())?;
            Ok(Moved { tensor: Strided::of(job, slot), planes: Planes::of(job), room })
        };
        let [output, indices] = [&job.output, &job.indices].map(|info| info.dense(info.shape()));
        let pooled = if job.is_forward() { output.clone() } else { job.pooled.clone() };
        Ok(Self {
            engine: engine(&Pooling { output, pooled, indices, ..job.clone() })?,
            output: moved(Slot::Output, &job.output)?,
            indices: job.tensor(Slot::Indices).map(|info| moved(Slot::Indices, info)).transpose()?,
            writes_indices: job.gives_indices(),
        })
    }
}

impl Moved {
    /// Calls `visit` with the element at which each of the tensor's rows begins, and with that row of the room.
    fn each_row(&mut self, mut visit: impl FnMut(&Strided, usize, usize, &mut [u8])) {
        let (tensor, planes, [width, height, depth, ..]) = (&self.tensor, self.planes, self.tensor.sizes);
        let rows = self.room.get().chunks_exact_mut(width * planes.inner * tensor.dtype.size());
        for (number, row) in rows.take(planes.count * depth * height).enumerate() {
            let first = planes.row(number / height / depth, number % height, number / height % depth);
            visit(tensor, tensor.address(first), planes.inner, row);
        }
    }

    fn fetch(&mut self, from: &[u8]) {
        self.each_row(|tensor, start, inner, row| {
            tensor.gather(from, start, inner, row, tensor.dtype.size())
        });
    }

    fn deliver(&mut self, into: &mut [u8]) {
        self.each_row(|tensor, start, inner, row| {
            tensor.scatter(&mut into[start * tensor.dtype.size()..], inner, row, tensor.dtype.size());
        });
    }
}

impl Engine for Reordered {
    fn name(&self) -> String {
        format!("reordered_{}", self.engine.name())
    }

    fn run(&mut self, Buffers { input, weights, gradient, indices, output, indices_out, .. }: Buffers<'_>) {
        if let Some(moved) = self.indices.as_mut().filter(|_| !self.writes_indices) {
            moved.fetch(bytemuck::cast_slice(indices));
        }
        let mut buffers =
            Buffers { input, weights, gradient, output: Some(self.output.room.get()), ..Buffers::default() };
        match self.indices.as_mut().map(|moved| bytemuck::cast_slice_mut(moved.room.get())) {
            room if self.writes_indices => buffers.indices_out = room,
            room => buffers.indices = room.unwrap_or_default(),
        }
        self.engine.run(buffers);
        if let Some(output) = output {
            self.output.deliver(output);
        }
        if let Some((moved, into)) = self.indices.as_mut().zip(indices_out) {
            moved.deliver(bytemuck::cast_slice_mut(into));
        }
    }
}
