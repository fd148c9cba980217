//! A slab of a chain whose windows are too large for it to fit, such as one that ends in a global mean. Its last link is
//! streamed by itself, and each region that a link reads is made on demand by the link before it.

use std::ops::Range;

use super::poolings;
use super::runner::Runner;
use super::store::{Store, paste};
use crate::call::Wait;
use crate::engine::MOST_BETWEEN;
use crate::geometry::{Feed, Kind, Link, Source};
use crate::{Output, Region, Result, Tensor, TensorView};

/// Where a slab shrinks this many times, its windows hardly overlap, and reading them in parts costs nothing more.
const SHRINKING: u64 = 64;

pub fn make<S: Store>(runner: Runner<'_>, slab: &Region, store: &mut S) -> Result<Output, S::Error> {
    let Kind::Chain(chain) = &slab.job().kind else { unreachable!("it is a chain's slab") };
    let shrinks = slab.job().output().element_count() * SHRINKING <= slab.job().input().element_count();
    let slab_size = if shrinks { runner.slab_size.min(MOST_BETWEEN) } else { runner.slab_size };
    let start = slab.input().iter().map(|range| range.start).collect();
    let mut maker = Maker {
        runner: Runner { slab_size, wait: Wait::Blocking, ..runner },
        links: &chain.links,
        input: Feed { source: Source::Input, start },
        store,
    };
    let whole: Vec<_> = slab.output().iter().map(|range| 0..range.len()).collect();
    maker.make(chain.links.len() - 1, &whole)
}

struct Maker<'a, S> {
    runner: Runner<'a>,
    links: &'a [Link],
    /// Where the slab's input is in the store.
    input: Feed,
    store: &'a mut S,
}

impl<S: Store> Maker<'_, S> {
    /// A box of one link's output.
    fn make(&mut self, number: usize, ranges: &[Range<usize>]) -> Result<Output, S::Error> {
        let (runner, link) = (self.runner, &self.links[number]);
        let region = link.job.region(ranges)?;
        let (job, output) = (region.job(), Output::zeroed(region.job())?);
        let moved = |feed: &Feed| Feed {
            start: feed.moved(region.input()).iter().map(|it| it.start).collect(),
            ..*feed
        };
        let mut fed = Fed {
            maker: self,
            feeds: link.feeds.iter().map(moved).collect(),
            held: Vec::new(),
            region: &region,
            output,
        };
        let pooling = job.kind.pooling().expect("a link is a pooling");
        pollster::block_on(poolings::stream(runner, job, pooling, &mut fed))?;
        Ok(fed.output)
    }

    fn fetch(&mut self, source: Source, ranges: &[Range<usize>]) -> Result<Tensor, S::Error> {
        if let Source::Link(number) = source {
            return Ok(self.make(number, ranges)?.values);
        }
        let view = self.store.read(&self.input.moved(ranges))?;
        Ok(view.weights().filter(|_| source == Source::Weights).as_ref().unwrap_or(&view).to_tensor()?)
    }
}

/// The store of one region of one link.
struct Fed<'a, 'b, S> {
    maker: &'a mut Maker<'b, S>,
    feeds: Vec<Feed>,
    held: Vec<Tensor>,
    region: &'a Region,
    output: Output,
}

impl<S: Store> Store for Fed<'_, '_, S> {
    type Error = S::Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, S::Error> {
        self.held.clear();
        for feed in &self.feeds {
            self.held.push(self.maker.fetch(feed.source, &feed.moved(region))?);
        }
        let own = self.held[0].info().clone().with_dtype(self.region.job().input().dtype());
        Ok(self.held[1..]
            .iter()
            .map(Tensor::view)
            .fold(self.held[0].view().with_info(own), TensorView::with_companion))
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), S::Error> {
        paste(&mut self.output.as_mut(), &self.region.job().output().crop(region)?, &output);
        Ok(())
    }
}
