//! One section of the caller's store, as the inner tensors that the back ends take.

use std::ops::Range;

use super::store::Store;
use crate::{DType, Error, Job, Output, Result, TensorInfo, TensorView};

pub struct Section<'a, S> {
    pub job: &'a Job,
    /// The section, as a box of the input.
    pub ranges: Vec<Range<usize>>,
    pub store: &'a mut S,
}

impl<S> Section<'_, S> {
    fn callers(&self, region: &[Range<usize>]) -> Vec<Range<usize>> {
        self.job.places.to_callers(region.iter().cloned(), self.ranges.clone())
    }
}

impl<S: Store> Store for Section<'_, S> {
    type Error = S::Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, S::Error> {
        let region = self.callers(region);
        let view = self.store.read(&region)?;
        let shape = view.info().shape();
        if !shape.iter().copied().eq(region.iter().map(Range::len)) {
            return Err(
                Error::tensor("shape", format!("the store gave shape {shape:?} for {region:?}")).into()
            );
        }
        let inner = self.job.places.inner(view.info());
        Ok(view.with_info(inner))
    }

    fn write(&mut self, region: &[Range<usize>], mut output: Output) -> Result<(), S::Error> {
        let view = self.job.places.callers(output.values.info());
        if !view.is_one_run() {
            if let Some(indices) = &mut output.indices {
                let words = TensorInfo::new(DType::U32, view.shape()).with_strides(view.strides());
                *indices =
                    TensorView::from_bytes(bytemuck::cast_slice(indices), words)?.to_tensor()?.into_vec()?;
            }
            output.values = output.values.view().with_info(view.clone()).to_tensor()?;
        }
        output.values = output.values.with_info(self.job.output().dense(view.shape()));
        let region = self.callers(region);
        self.store.write(&region, output)
    }
}
