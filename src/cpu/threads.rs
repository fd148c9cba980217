//! Shares units of work among threads. A unit's result never depends on which others it ran with.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Result;
use crate::progress::{self, Watch};

/// A task reads at least this many elements, or waking a thread would cost more than it saves.
const LEAST_WORK: u64 = 1 << 17;
/// More tasks than threads, so that one which starts late doesn't hold the others up.
const TASKS_PER_THREAD: usize = 8;

/// A task has about this much work at most, so that a call can be stopped soon.
const MOST_WORK: u64 = 1 << 24;
/// How many times the calling thread gives way to others before it sleeps.
#[cfg(feature = "threads")]
const PATIENCE: usize = 500;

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
        let tasks = tasks.max(usize::try_from(work / MOST_WORK).unwrap_or(usize::MAX));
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
        let left = Mutex::new(Some((0, output)));
        let take = || {
            let mut left = lock(&left);
            let (start, output) = left.take()?;
            let end = self.units.min(start + self.units_per_task);
            if end == self.units {
                return Some((start..end, output));
            }
            let (own, rest) = split(output, end);
            *left = Some((end, rest));
            Some((start..end, own))
        };
        let watch = Watch::current();
        side_by_side(0..self.workspaces.len(), &|member| {
            while let Some((units, output)) = take() {
                let shares = [units.start, units.end].map(|unit| unit as f64 / self.units.max(1) as f64);
                let run =
                    || progress::goes_on().then(|| work(units, output, &mut lock(&self.workspaces[member])));
                if progress::under(watch.as_ref().map(|watch| watch.part(shares, member == 0)), run).is_none()
                {
                    break;
                }
            }
        });
    }

    /// The first thread's working memory, for use between runs.
    pub fn workspace(&self) -> MutexGuard<'_, W> {
        lock(&self.workspaces[0])
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `work` for each of the `members`, of whom the calling thread is the first.
fn side_by_side(members: Range<usize>, work: &(dyn Fn(usize) + Sync)) {
    #[cfg(feature = "threads")]
    if members.len() > 1 {
        let middle = members.start + members.len() / 2;
        if rayon::current_thread_index().is_some() {
            rayon::join(
                || side_by_side(members.start..middle, work),
                || side_by_side(middle..members.end, work),
            );
        } else {
            beside_the_pool(members, work);
        }
        return;
    }
    members.for_each(work);
}

/// `join` would put a thread that isn't the pool's to sleep. Waking one takes as long as pooling a small picture.
#[cfg(feature = "threads")]
fn beside_the_pool(members: Range<usize>, work: &(dyn Fn(usize) + Sync)) {
    use std::sync::mpsc::{RecvTimeoutError, TryRecvError, sync_channel};

    let (working, others) = sync_channel::<()>(0);
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| {
            side_by_side(members.start + 1..members.end, work);
            drop(working);
        });
        work(members.start);
        // The others are on their last tasks, which are usually over sooner than a sleep would be.
        (0..PATIENCE)
            .take_while(|_| others.try_recv() == Err(TryRecvError::Empty))
            .for_each(|_| std::thread::yield_now());
        while others.recv_timeout(std::time::Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            progress::goes_on();
        }
    });
}
