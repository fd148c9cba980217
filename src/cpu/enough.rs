//! `minCount`. Once a job has been pooled, its windows' taps are counted, and a sink that writes nothing else marks
//! those with too few.

use super::engine::{Buffers, Engine};

pub struct Enough {
    pub pooling: Box<dyn Engine>,
    pub counting: Box<dyn Engine>,
}

impl Engine for Enough {
    fn name(&self) -> String {
        format!("{}+count", self.pooling.name())
    }

    fn run(&mut self, Buffers { input, weights, mut output, .. }: Buffers<'_>) {
        for engine in [&mut self.pooling, &mut self.counting] {
            engine.run(Buffers { input, weights, output: output.as_deref_mut(), ..Buffers::default() });
        }
    }
}
