//! Takes a forward job or a search through a store.

use std::ops::Range;

use super::runner::Runner;
use super::store::Store;
use super::{chains, peaks, poolings};
use crate::geometry::Kind;
use crate::{Error, Job, Output, Result, TensorView, progress};

pub(crate) async fn stream<S: Store>(runner: Runner<'_>, job: &Job, store: &mut S) -> Result<(), S::Error> {
    job.refuse_textures("streaming")?;
    progress::reach(0.0);
    let store = &mut Watched { store, written: 0, all: job.output().element_count() };
    match &job.kind {
        Kind::Search(search) => peaks::find(runner, job, search, store).await,
        Kind::Chain(chain) => chains::stream(runner, job, chain, store).await,
        Kind::Pooling(pooling) if pooling.is_forward() => poolings::stream(runner, job, pooling, store).await,
        _ => Err(Error::tensor("region", "only a forward job can be streamed").into()),
    }
}

/// A store whose writes tell how far the call has come.
struct Watched<'a, S> {
    store: &'a mut S,
    written: u64,
    all: u64,
}

impl<S: Store> Store for Watched<'_, S> {
    type Error = S::Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, S::Error> {
        progress::check()?;
        self.store.read(region)
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), S::Error> {
        self.written += output.values.info().element_count();
        progress::reach(self.written as f64 / self.all.max(1) as f64);
        self.store.write(region, output)
    }
}
