//! Takes a forward job or a search through a store.

use super::runner::Runner;
use super::store::Store;
use super::{chains, peaks, poolings};
use crate::geometry::Kind;
use crate::{Error, Job, Result};

pub(crate) async fn stream<S: Store>(runner: Runner<'_>, job: &Job, store: &mut S) -> Result<(), S::Error> {
    job.refuse_textures("streaming")?;
    match &job.kind {
        Kind::Search(search) => peaks::find(runner, job, search, store).await,
        Kind::Chain(chain) => chains::stream(runner, job, chain, store).await,
        Kind::Pooling(pooling) if pooling.is_forward() => poolings::stream(runner, job, pooling, store).await,
        _ => Err(Error::tensor("region", "only a forward job can be streamed").into()),
    }
}
