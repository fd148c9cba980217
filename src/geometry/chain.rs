//! Several poolings as one job. Each is a *link*, which reads the caller's tensor or what an earlier link has made.

use std::ops::Range;

use super::{Kind, Sampling, Slot};
use crate::{Job, Pool, Result, TensorInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Input,
    Weights,
    Link(usize),
}

/// What a link reads: the box of a source that begins at `start`. In a whole job, that is all of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Feed {
    pub source: Source,
    pub start: Vec<usize>,
}

impl Feed {
    /// Where a box of the link's input is in the source.
    pub fn moved(&self, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        ranges.iter().zip(&self.start).map(|(range, start)| start + range.start..start + range.end).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Link {
    pub job: Job,
    /// For its input, and then for its weights if it has any.
    pub feeds: Vec<Feed>,
}

impl Link {
    /// Where the tensor in one of its slots comes from, if it reads that slot.
    pub fn source(&self, slot: Slot) -> Option<Source> {
        let number = [Slot::Input, Slot::Weights].iter().position(|&read| read == slot)?;
        Some(self.feeds.get(number)?.source)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Chain {
    /// The caller's steps, each with the axes and the nodata that it has taken from the one before.
    pub ops: Vec<Pool>,
    pub input: TensorInfo,
    /// In the order that they run. The last makes the output.
    pub links: Vec<Link>,
}

impl Chain {
    pub fn last(&self) -> &Job {
        &self.links[self.links.len() - 1].job
    }

    pub fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match slot {
            Slot::Input => Some(&self.input),
            Slot::Weights => self.input.weights(),
            Slot::Output => Some(self.last().output()),
            Slot::Indices => self.last().kind.tensor(slot),
            Slot::Gradient | Slot::Scratch | Slot::Boxes => None,
        }
    }

    /// The room that each link but the last writes into, and the bytes of each room. A room is used again once nothing
    /// is left to read it.
    pub fn rooms(&self) -> (Vec<usize>, Vec<u64>) {
        let (mut rooms, mut sizes, mut tenants) = (Vec::new(), Vec::new(), Vec::new());
        for (number, link) in self.links[..self.links.len() - 1].iter().enumerate() {
            let feeds_left = || self.links[number..].iter().flat_map(|link| &link.feeds);
            let is_free = |&tenant: &usize| feeds_left().all(|feed| feed.source != Source::Link(tenant));
            let room = tenants.iter().position(is_free).unwrap_or(tenants.len());
            if room == tenants.len() {
                tenants.push(number);
                sizes.push(0);
            }
            (tenants[room], sizes[room]) = (number, link.job.output().buffer_size().max(sizes[room]));
            rooms.push(room);
        }
        (rooms, sizes)
    }

    /// Makes the links' tensors views of these two again, after a change to either.
    pub(super) fn place(&mut self, input: &TensorInfo, output: &TensorInfo) {
        self.input = input.clone();
        let (made, links) =
            (self.links.iter().map(|link| link.job.output.clone()).collect::<Vec<_>>(), &mut self.links);
        for (number, Link { job, feeds }) in links.iter_mut().enumerate() {
            let view = |feed: &Feed, own: &TensorInfo| {
                let whole = match feed.source {
                    Source::Input => input,
                    Source::Weights => input.weights().expect("it is fed by them"),
                    Source::Link(number) => &made[number],
                };
                let skipped = feed.start.iter().zip(whole.strides()).map(|(&at, stride)| at as u64 * stride);
                own.dense(own.shape())
                    .with_strides(whole.strides())
                    .with_offset(whole.offset() + skipped.sum::<u64>())
            };
            let weights = feeds.get(1).zip(job.unpooled.weights()).map(|(feed, own)| view(feed, own));
            job.unpooled = view(&feeds[0], &job.unpooled).with_companion(weights);
            if number + 1 == made.len() {
                job.output = output.clone();
            }
            job.place();
        }
    }

    /// The chain that makes just this box of the output, and the box of the input that it needs. It is yet to be
    /// [placed](Self::place).
    pub(super) fn region(&self, output: &[Range<usize>]) -> Result<(Self, Vec<Range<usize>>)> {
        // The input's box comes first, and then each link's. Each is around all that is read of it.
        let number_of = |source| if let Source::Link(number) = source { number + 1 } else { 0 };
        let (mut boxes, mut links) = (vec![Vec::new(); self.links.len()], self.links.clone());
        boxes.push(output.to_vec());
        for (number, link) in links.iter_mut().enumerate().rev() {
            let region = link.job.region(&boxes[number + 1])?;
            for feed in &mut link.feeds {
                let (read, around) = (feed.moved(region.input()), &mut boxes[number_of(feed.source)]);
                let hull = |(axis, own): (usize, &Range<usize>)| {
                    around.get(axis).map_or(own.clone(), |it| it.start.min(own.start)..it.end.max(own.end))
                };
                *around = read.iter().enumerate().map(hull).collect();
                feed.start = read.iter().map(|range| range.start).collect();
            }
            link.job = region.job().clone();
        }
        for feed in links.iter_mut().flat_map(|link| &mut link.feeds) {
            feed.start
                .iter_mut()
                .zip(&boxes[number_of(feed.source)])
                .for_each(|(at, around)| *at -= around.start);
        }
        Ok((Self { ops: self.ops.clone(), input: self.input.clone(), links }, boxes.swap_remove(0)))
    }

    /// The links that the input goes through to become the output, in their order.
    pub(super) fn path(&self) -> Vec<&Job> {
        let before = |link: &&Link| match link.feeds[0].source {
            Source::Link(number) => Some(&self.links[number]),
            Source::Input | Source::Weights => None,
        };
        let mut path: Vec<_> =
            std::iter::successors(self.links.last(), before).map(|link| &link.job).collect();
        path.reverse();
        path
    }

    pub(super) fn sampling(&self) -> Result<Vec<Sampling>> {
        let mut all = vec![Sampling::crop(0); self.input.shape().len()];
        // Any link can tell that it is only a part.
        self.links[0].job.sampling()?;
        for job in self.path() {
            for (all, next) in all.iter_mut().zip(job.sampling()?) {
                *all = Sampling { origin: all.origin + all.step * next.origin, step: all.step * next.step };
            }
        }
        Ok(all)
    }
}

impl Kind {
    /// The bytes that a chain keeps between its links.
    pub fn bytes_between(&self) -> u64 {
        if let Self::Chain(chain) = self { chain.rooms().1.iter().sum() } else { 0 }
    }
}
