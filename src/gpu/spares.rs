//! The buffers that host calls leave for later ones.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::GpuPooler;
use super::wgpu::{self, BufferUsages as Usage};
use crate::Result;

/// The most buffers that are kept, which is enough for several different calls.
const MOST_SPARES: usize = 64;

#[derive(Debug, Default)]
pub struct Spares(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// The oldest come first. Those that the host writes are mapped.
    idle: VecDeque<wgpu::Buffer>,
    /// The bytes of the buffers that calls have now.
    lent: u64,
}

impl Spares {
    pub fn free(&self) {
        self.lock().idle.drain(..).for_each(|buffer| buffer.destroy());
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A browser would keep the buffers until its next garbage collection.
impl Drop for Spares {
    fn drop(&mut self) {
        self.free();
    }
}

impl State {
    /// Frees the oldest spares until the others and those that are lent are within a `budget`.
    fn make_room(&mut self, budget: u64) {
        let mut bytes = self.lent + self.idle.iter().map(wgpu::Buffer::size).sum::<u64>();
        while (bytes > budget || self.idle.len() > MOST_SPARES)
            && let Some(oldest) = self.idle.pop_front()
        {
            bytes -= oldest.size();
            oldest.destroy();
        }
    }
}

/// The buffers of one call. They are freed when it is dropped, unless it has ended well and given them back.
pub struct Loan {
    spares: Arc<Spares>,
    budget: u64,
    buffers: Vec<wgpu::Buffer>,
}

impl Loan {
    pub fn new(gpu: &GpuPooler, budget: u64) -> Self {
        Self { spares: gpu.spares.clone(), budget, buffers: Vec::new() }
    }

    /// A buffer that may hold anything. If the host is to write it, it is mapped.
    pub fn take(&mut self, gpu: &GpuPooler, label: &str, size: u64, usage: Usage) -> Result<wgpu::Buffer> {
        let spare = {
            let mut state = self.spares.lock();
            let newest =
                state.idle.iter().rposition(|buffer| buffer.size() == size && buffer.usage() == usage);
            let spare = newest.and_then(|number| state.idle.remove(number));
            state.make_room(self.budget.saturating_sub(size));
            spare
        };
        let buffer = spare.map_or_else(|| gpu.create_buffer(label, size, usage), Ok)?;
        self.spares.lock().lent += size;
        self.buffers.push(buffer.clone());
        Ok(buffer)
    }

    /// Those that the host reads or writes.
    pub fn mappable(&self) -> impl Iterator<Item = &wgpu::Buffer> {
        self.buffers.iter().filter(|buffer| buffer.usage().intersects(Usage::MAP_READ | Usage::MAP_WRITE))
    }

    /// The device must have finished with the buffers, and all that can be mapped must be.
    pub fn give_back(mut self) {
        self.buffers
            .iter()
            .filter(|buffer| buffer.usage().contains(Usage::MAP_READ))
            .for_each(wgpu::Buffer::unmap);
        let mut state = self.spares.lock();
        state.lent -= self.buffers.iter().map(wgpu::Buffer::size).sum::<u64>();
        state.idle.extend(self.buffers.drain(..));
        state.make_room(self.budget);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.spares.lock().lent -= self.buffers.iter().map(wgpu::Buffer::size).sum::<u64>();
        self.buffers.iter().for_each(wgpu::Buffer::destroy);
    }
}

#[cfg(all(test, feature = "native"))]
mod tests {
    use super::*;
    use crate::{Pool, Pooler, TensorView};

    #[test]
    fn a_repeated_call_creates_no_buffer_and_spares_stay_within_the_budget() {
        let gpu = GpuPooler::new_blocking().unwrap();
        let (pooler, values) = (Pooler::from(gpu.clone()).with_memory_budget(100_000), vec![1.0_f32; 5000]);
        let run = |length: usize| {
            pooler
                .run_blocking(&Pool::max(2), TensorView::new(&values[..length], [1, 1, length]).unwrap())
                .unwrap();
            Vec::from(gpu.spares.lock().idle.clone())
        };
        let (first, second) = (run(5000), run(5000));
        assert!(
            first.len() >= 2 && first.len() == second.len() && second.iter().all(|it| first.contains(it))
        );
        for length in (4000..5000).step_by(100) {
            assert!(run(length).iter().map(wgpu::Buffer::size).sum::<u64>() <= 100_000);
        }
        pooler.free_buffers();
        let state = gpu.spares.lock();
        assert_eq!((state.idle.len(), state.lent), (0, 0));
    }
}
