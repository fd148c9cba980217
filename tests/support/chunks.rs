//! What a job is streamed through.

use std::ops::Range;

use wgpu_pooling::{DType, Error, Job, Output, Pooler, Store, TensorInfo, TensorView};

use super::harness::Instance;

/// A store in memory, which knows the largest read and how often each element was written.
pub struct Chunks<'a> {
    input: TensorView<'a>,
    output: TensorInfo,
    pub values: Vec<u8>,
    indices: Option<Vec<u32>>,
    writes: Vec<u8>,
    pub largest_read: u64,
    pub elements_read: u64,
}

impl<'a> Chunks<'a> {
    pub fn new(job: &Job, input: TensorView<'a>) -> Self {
        let output = TensorInfo::new(DType::F32, job.output().shape());
        let count = output.element_count() as usize;
        Self {
            input,
            output,
            values: vec![0; count * job.output().dtype().size()],
            indices: None,
            writes: vec![0; count],
            largest_read: 0,
            elements_read: 0,
        }
    }

    pub fn check(&self, instance: &Instance<'_>, pooler: &Pooler) {
        assert!(self.writes.iter().all(|&writes| writes == 1));
        instance.compare_bytes(&self.values, self.indices.as_deref(), pooler.backend().name());
    }
}

impl Store for Chunks<'_> {
    type Error = Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Error> {
        let view = self.input.crop(region)?;
        self.largest_read =
            self.largest_read.max(view.info().element_count() * view.info().dtype().size() as u64);
        self.elements_read += view.info().element_count();
        Ok(view)
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), Error> {
        let (bytes, size) = (output.values.as_bytes(), output.values.info().dtype().size());
        for (number, place) in
            self.output.crop(region)?.runs().flatten().map(|place| place as usize).enumerate()
        {
            self.values[place * size..][..size].copy_from_slice(&bytes[number * size..][..size]);
            self.writes[place] += 1;
            if let Some(indices) = &output.indices {
                self.indices.get_or_insert_with(|| vec![0; self.writes.len()])[place] = indices[number];
            }
        }
        Ok(())
    }
}
