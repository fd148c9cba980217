//! One pooling, or a chain of them, of a file's samples, by what the file says of them. Every command that pools goes through this.

use std::ops::Range;

use anyhow::Result;
use indicatif::ProgressBar;
use wgpu_pooling::{Bands, Job, Output, Pool, Pooler, Reduce, TensorInfo};

use crate::backend::BackendFlag;
use crate::meta::Meta;
use crate::picture::Light;
use crate::raster::{Layer, Raster, mask_of, weighted, with_all_bands};
use crate::slabs::{Read, Slabs};

/// Takes a region of one layer of a result.
type Writer<'a> = dyn FnMut(Layer, &[Range<usize>], Output) -> Result<()> + 'a;

pub struct Step {
    /// It goes from the file's samples to the result's, whatever the library makes of them in between.
    pub job: Job,
    bands: Bands,
    /// A result is there if any tap of its window is.
    mask: Option<Job>,
    pooler: Pooler,
}

impl Step {
    /// `meta` describes `input`, and is made to describe the result.
    pub fn new(op: Pool, input: &TensorInfo, meta: &mut Meta, backend: &BackendFlag) -> Result<Self> {
        let job = Job::forward(&meta.complete(op), &weighted(input, meta.has_mask)?)?;
        let bands = meta.bands(&job);
        let mask = meta.has_mask.then(|| Job::forward(&job.op().for_mask(), &mask_of(input))).transpose()?;
        meta.pool(&job)?;
        // A whole picture may turn out to need no weights, so it is too soon to refuse what they can't do.
        let pooler = backend.for_job(&bands.job(job.op(), job.input()).unwrap_or_else(|_| job.clone()))?;
        Ok(Self { job, bands, mask, pooler })
    }

    /// Whether its job is run on the samples as they are, and gives nothing but samples.
    pub fn is_plain(&self) -> bool {
        let keeps_alpha = self.job.op().get_reduce().measures_contrast() && self.bands.alpha().is_some();
        self.banded().is_ok_and(|job| job == self.job) && !keeps_alpha
    }

    /// Makes it a chain that ends with `next`, if the library can do both at once. Otherwise it gives `next` back.
    pub fn join(&mut self, next: Self, backend: &BackendFlag) -> Result<Option<Self>> {
        if !self.is_plain() || !next.is_plain() || self.job.op().get_indices().is_some() {
            return Ok(Some(next));
        }
        let mask = self.mask.as_ref().zip(next.mask).map(|(mask, next)| mask.followed_by(next.op()));
        let job = self.job.followed_by(next.job.op())?;
        *self = Self { pooler: backend.for_job(&job)?, job, bands: Bands::new(1), mask: mask.transpose()? };
        Ok(None)
    }

    /// The job that the library runs, for the sake of what the bands mean.
    fn banded(&self) -> Result<Job> {
        Ok(if let [op] = self.job.ops() { self.bands.job(op, self.job.input())? } else { self.job.clone() })
    }

    pub fn pooler(&self) -> &Pooler {
        &self.pooler
    }

    /// Pools a dense raster that has all its bands, and gives any indices too. An average may be of `light`.
    pub fn pool(&self, raster: &Raster, light: Option<&Light>) -> Result<(Raster, Option<Vec<u32>>)> {
        let op = self.job.op();
        let (values, indices) = match light.filter(|_| op.get_reduce() == Reduce::Avg) {
            Some(light) => (light.average(&self.pooler, op, raster)?, None),
            None => {
                let pooled = match self.job.ops() {
                    [op] => self.pooler.run_picture_blocking(op, raster.view()?, self.bands)?,
                    ops => self.pooler.run_chain_blocking(ops, raster.view()?)?,
                };
                (pooled.values.into(), pooled.indices)
            }
        };
        let mask = self.mask.as_ref().zip(raster.mask_view()?);
        let mask = mask.map(|(job, mask)| self.pooler.run_chain_blocking(job.ops(), mask)?.values.into_vec());
        Ok((Raster { values, mask: mask.transpose()? }, indices))
    }

    /// Pools a raster of any size, holding about this many `bytes` of it at a time.
    pub fn stream(
        &self,
        (bytes, bar): (u64, &ProgressBar),
        read: Read<'_>,
        write: &mut Writer<'_>,
    ) -> Result<()> {
        let (op, input) = (self.job.op(), self.job.input());
        let (job, last) = (self.banded()?, input.shape().len() - 1);
        let is_plain = job == self.job;
        let whole = |region: &[Range<usize>]| {
            if is_plain { region.into() } else { with_all_bands(region, input.shape()[last]) }
        };
        let is_packed = job.output().shape() != self.job.output().shape();
        let mut values = Slabs {
            read: &mut |region| read(&whole(region)),
            view: &|raster, region| {
                let view = self.bands.prepare(op, raster.view()?)?;
                let has_more = view.info().shape()[last] > region[last].len();
                Ok(if has_more { view.slice(last, region[last].clone())? } else { view })
            },
            write: &mut |region, mut output| {
                output.values = self.bands.restore(op, input, output.values)?;
                bar.inc(output.values.info().element_count());
                write(Layer::Values, &if is_packed { whole(region) } else { region.into() }, output)
            },
            slab: None,
        };
        self.pooler.stream_blocking(&job, bytes, &mut values)?;
        drop(values);
        let Some(job) = &self.mask else { return Ok(()) };
        let mut mask = Slabs {
            read,
            view: &|raster, _| Ok(raster.mask_view()?.expect("every region has a mask")),
            write: &mut |region, output| write(Layer::Mask, region, output),
            slab: None,
        };
        self.pooler.stream_blocking(job, bytes, &mut mask)
    }
}
