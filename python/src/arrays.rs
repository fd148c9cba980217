//! Runs a job on NumPy's arrays: where their elements lie if it can, and otherwise in slabs.

use std::ops::Range;

use wgpu_pooling::{Backend, CpuPrepared, Error, Job, Output, Pooler, Progress, Slices, Store, TensorView};

use crate::strided::Strided;

/// The most bytes that are copied at a time, for elements that can't be pooled where they lie.
const CPU_SLAB: u64 = 8 << 20;
const GPU_SLAB: u64 = 256 << 20;

/// The elements that a call reads and writes, each with the bytes that they lie in.
pub struct Arrays<'a> {
    pub input: (Strided, &'a [u8]),
    /// They have the input's shape.
    pub weights: Option<(Strided, &'a [u8])>,
    pub values: (Strided, &'a mut [u8]),
    /// They are dense.
    pub indices: Option<(Strided, &'a mut [u8])>,
}

impl Arrays<'_> {
    pub fn pool(mut self, pooler: &Pooler, job: &Job, progress: Progress) -> Result<(), Error> {
        let pooler = pooler.for_job(job)?.with_progress(progress.clone());
        // In place, a chain would hold the whole of what lies between its steps.
        match (pooler.backend() == Backend::Cpu && !job.is_chain())
            .then(|| self.prepare_in_place(job))
            .flatten()
        {
            Some(prepared) => prepared.with_progress(progress).run(self.slices()),
            None => {
                let slab = if pooler.backend() == Backend::Gpu { GPU_SLAB } else { CPU_SLAB };
                pooler.stream_blocking(job, slab, &mut Slabs { tensors: self, rooms: Default::default() })
            }
        }
    }

    /// `job` on these arrays where they lie, counted from their first elements, if the crate can take them so.
    fn prepare_in_place(&self, job: &Job) -> Option<CpuPrepared> {
        let view = |tensor: &Strided| Some(tensor.info()?.with_offset(0));
        let mut input = view(&self.input.0)?;
        if let Some((weights, bytes)) = &self.weights {
            // Only a view looks at their values. If those are bad, the slabs will say so.
            let elements = TensorView::from_bytes(self.input.1, self.input.0.info()?).ok()?;
            elements.with_weights(TensorView::from_bytes(bytes, weights.info()?).ok()?).ok()?;
            input = input.with_weights(&view(weights)?).ok()?;
        }
        let job = job.clone().with_input(&input).ok()?.with_output(&view(&self.values.0)?).ok()?;
        CpuPrepared::new(&job).ok()
    }

    fn slices(&mut self) -> Slices<'_> {
        let slices = Slices::new()
            .input(&self.input.1[self.input.0.offset as usize..])
            .output(&mut self.values.1[self.values.0.offset as usize..]);
        let slices = self
            .weights
            .iter()
            .fold(slices, |slices, (weights, bytes)| slices.weights(&bytes[weights.offset as usize..]));
        match &mut self.indices {
            Some((indices, bytes)) => {
                slices.indices_out(bytemuck::cast_slice_mut(&mut bytes[indices.offset as usize..]))
            }
            None => slices,
        }
    }
}

/// Elements with their weights, either of which is copied into its room if the crate can't read it where it lies.
pub fn view<'a>(
    (input, bytes): (Strided, &'a [u8]),
    weights: Option<(Strided, &'a [u8])>,
    [room, other]: &'a mut [Vec<u64>; 2],
) -> Result<TensorView<'a>, Error> {
    let weights = weights.map(|(weights, bytes)| weights.view(bytes, other)).transpose()?;
    weights.into_iter().try_fold(input.view(bytes, room)?, TensorView::with_weights)
}

/// Tensors that go through a slab at a time.
struct Slabs<'a> {
    tensors: Arrays<'a>,
    rooms: [Vec<u64>; 2],
}

impl Store for Slabs<'_> {
    type Error = Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Error> {
        let part = |(tensor, bytes): &(Strided, _)| (tensor.crop(region), *bytes);
        view(part(&self.tensors.input), self.tensors.weights.as_ref().map(part), &mut self.rooms)
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), Error> {
        let place = |made: &[u8], (tensor, bytes): &mut (Strided, &mut [u8])| {
            Strided::dense(tensor.dtype, output.values.shape()).copy(made, &tensor.crop(region), bytes);
        };
        place(output.values.as_bytes(), &mut self.tensors.values);
        if let Some((made, indices)) = output.indices.as_ref().zip(self.tensors.indices.as_mut()) {
            place(bytemuck::cast_slice(made), indices);
        }
        Ok(())
    }
}
