//! Shares units of work among threads. A unit's result never depends on which others it ran with.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Result;

/// A task reads at least this many elements, or waking a thread would cost more than it saves.
const LEAST_WORK: u64 = 1 << 17;
/// More tasks than threads, so that one which starts late doesn't hold the others up.
const TASKS_PER_THREAD: usize = 8;

/// The threads of rayon's current pool, or 1 without the `threads` feature.
pub fn count() -> usize {
    #[cfg(feature = "threads")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "threads"))]
    1
}

thread_local!(static IS_ALONE: Cell<bool> = const { Cell::new(false) });

/// The teams that `prepare` makes have one thread each. They are for work that is already one thread's share.
pub fn alone<T>(prepare: impl FnOnce() -> T) -> T {
    let before = IS_ALONE.replace(true);
    let prepared = prepare();
    IS_ALONE.set(before);
    prepared
}

/// A stretch of an output that remembers where in the whole it begins.
pub struct Part<'a, T> {
    elements: Option<&'a mut [T]>,
    start: usize,
}

impl<'a, T> Part<'a, T> {
    pub fn whole(elements: Option<&'a mut [T]>) -> Self {
        Self { elements, start: 0 }
    }

    /// The elements from this address in the whole.
    #[inline]
    pub fn from(&mut self, address: usize) -> Option<&mut [T]> {
        self.elements.as_mut().map(|elements| &mut elements[address - self.start..])
    }

    pub fn split(self, address: usize) -> (Self, Self) {
        let (before, after) =
            self.elements.map(|elements| elements.split_at_mut(address - self.start)).unzip();
        (Self { elements: before, start: self.start }, Self { elements: after, start: address })
    }
}

/// Units of work, and working memory for each thread that may take some.
pub struct Team<W> {
    units: usize,
    units_per_task: usize,
    workspaces: Vec<Mutex<W>>,
}

impl<W: Send> Team<W> {
    /// `work` is how many elements all the units touch.
    pub fn new(units: usize, work: u64, workspace: impl Fn() -> Result<W>) -> Result<Self> {
        let worthwhile = usize::try_from(work / LEAST_WORK).unwrap_or(usize::MAX).min(units);
        // Small jobs don't even start the pool.
        let threads = if worthwhile > 1 && !IS_ALONE.get() { count().min(worthwhile) } else { 1 };
        let tasks = if threads > 1 { worthwhile.min(threads * TASKS_PER_THREAD) } else { 1 };
        let workspaces = (0..threads).map(|_| workspace().map(Mutex::new)).collect::<Result<_>>()?;
        Ok(Self { units, units_per_task: units.div_ceil(tasks), workspaces })
    }

    /// Calls `work` on every unit. `split` cuts `output` where a unit's outputs begin.
    pub fn run<O: Send>(
        &self,
        output: O,
        split: impl Fn(O, usize) -> (O, O) + Sync,
        work: impl Fn(Range<usize>, O, &mut W) + Sync,
    ) {
        self.run_range(0..self.units, output, &split, &work);
    }

    fn run_range<O: Send>(
        &self,
        units: Range<usize>,
        output: O,
        split: &(impl Fn(O, usize) -> (O, O) + Sync),
        work: &(impl Fn(Range<usize>, O, &mut W) + Sync),
    ) {
        if units.len() <= self.units_per_task {
            return work(units, output, &mut self.workspace());
        }
        let middle = units.start + units.len() / 2;
        let (before, after) = split(output, middle);
        join(
            || self.run_range(units.start..middle, before, split, work),
            || self.run_range(middle..units.end, after, split, work),
        );
    }

    /// Takes a workspace that no other thread is using. It has to wait for one only if the job is run
    /// in a larger thread pool than it was prepared in.
    pub fn workspace(&self) -> MutexGuard<'_, W> {
        let free = self.workspaces.iter().find_map(|workspace| workspace.try_lock().ok());
        free.unwrap_or_else(|| self.workspaces[0].lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    #[cfg(feature = "threads")]
    rayon::join(first, second);
    #[cfg(not(feature = "threads"))]
    let _ = (first(), second());
}
