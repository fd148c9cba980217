//! Runs the links of a chain in turn, with what lies between them in rooms of its own.

use super::CpuPrepared;
use super::engine::{Buffers, Engine};
use super::vectors::Aligned;
use crate::geometry::{Chain, Source};
use crate::progress::{self, Watch};
use crate::{Result, Slot};

/// An engine, and the sources of its input and its weights.
type Link = (Box<dyn Engine>, [Option<Source>; 2]);

pub struct InTurn {
    links: Vec<Link>,
    room_of: Vec<usize>,
    rooms: Vec<Aligned>,
}

impl InTurn {
    pub fn new(chain: &Chain) -> Result<Self> {
        let (mut links, (room_of, sizes)) = (Vec::new(), chain.rooms());
        for link in &chain.links {
            let engine = CpuPrepared::new(&link.job)?.engine.expect("a chain with outputs has no empty link");
            links.push((engine, [Slot::Input, Slot::Weights].map(|slot| link.source(slot))));
        }
        Ok(Self { links, room_of, rooms: sizes.into_iter().map(Aligned::new).collect::<Result<_>>()? })
    }
}

impl Engine for InTurn {
    fn name(&self) -> String {
        self.links.iter().map(|(engine, _)| engine.name()).collect::<Vec<_>>().join("+")
    }

    fn run(&mut self, mut buffers: Buffers<'_>) {
        let (watch, count) = (Watch::current(), self.links.len() as f64);
        for (number, (engine, sources)) in self.links.iter_mut().enumerate() {
            let room = self.room_of.get(number).copied();
            let mut written = room.map(|room| std::mem::take(&mut self.rooms[room]));
            let [input, weights] = sources.map(|source| match source {
                None => &[][..],
                Some(Source::Input) => buffers.input,
                Some(Source::Weights) => buffers.weights,
                Some(Source::Link(earlier)) => self.rooms[self.room_of[earlier]].bytes(),
            });
            let (output, indices_out) = match &mut written {
                Some(room) => (Some(room.get()), None),
                None => (buffers.output.take(), buffers.indices_out.take()),
            };
            let part =
                watch.as_ref().map(|it| it.part([number, number + 1].map(|done| done as f64 / count), true));
            progress::under(part, || {
                engine.run(Buffers { input, weights, output, indices_out, ..Buffers::default() })
            });
            room.into_iter().zip(written).for_each(|(room, written)| self.rooms[room] = written);
        }
    }
}
