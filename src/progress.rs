//! Hearing how far a call has come, and stopping it.
//!
//! The loops are far below the calls, so what a thread is working for is kept beside the thread.

use std::cell::RefCell;
use std::fmt;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// A function that is told how far a long call has come, and may stop it.
///
/// It is given about the share of the work that is done, from 0 to 1, which never goes back within a call. It is called
/// often, on the calling thread, so it should be quick. If it breaks, the call soon fails with [`Error::Cancelled`], and
/// what it has written so far means nothing. A GPU is heard from only between slabs.
///
/// ```
/// use std::ops::ControlFlow;
/// use wgpu_pooling::{ErrorKind, Pool, Pooler, Progress, TensorView};
///
/// let impatient = Pooler::new_blocking()?.with_progress(Progress::new(|_share| ControlFlow::Break(())));
/// let stopped = impatient.run_blocking(&Pool::max(2), TensorView::new(&[0_u8; 8], [1, 1, 8])?);
/// assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(f64) -> ControlFlow<()> + Send + Sync>);

impl Progress {
    /// It calls `report`.
    pub fn new(report: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// What all the threads of one call share.
struct Shared {
    progress: Progress,
    is_stopped: AtomicBool,
    /// The bits of the highest share so far.
    done: AtomicU64,
}

/// One thread's part in a call.
#[derive(Clone)]
pub(crate) struct Watch {
    shared: Arc<Shared>,
    is_caller: bool,
    /// The shares of the call between which the thread's present work lies.
    span: [f64; 2],
}

thread_local!(static CURRENT: RefCell<Option<Watch>> = const { RefCell::new(None) });

impl Watch {
    pub fn new(Progress(report): &Progress) -> Self {
        let shared = Shared { progress: Progress(report.clone()), is_stopped: false.into(), done: 0.into() };
        Self { shared: Arc::new(shared), is_caller: true, span: [0.0, 1.0] }
    }

    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// The watch of a thread that does the work between these shares of this one's.
    #[cfg(feature = "cpu-everyday")]
    pub fn part(&self, shares: [f64; 2], is_same_thread: bool) -> Self {
        let span = shares.map(|share| self.span[0] + share * (self.span[1] - self.span[0]));
        Self { shared: self.shared.clone(), is_caller: self.is_caller && is_same_thread, span }
    }
}

/// Does `work` under a watch, or under none.
pub(crate) fn under<T>(watch: Option<Watch>, work: impl FnOnce() -> T) -> T {
    struct Restoring(Option<Watch>);
    impl Drop for Restoring {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }
    let _before = Restoring(CURRENT.replace(watch));
    work()
}

/// The same for a whole call that is awaited.
pub(crate) async fn watched<T>(progress: Option<&Progress>, call: impl Future<Output = T>) -> T {
    let (mut watch, mut call) = (progress.map(Watch::new), pin!(call));
    std::future::poll_fn(|context| {
        under(watch.take(), || (call.as_mut().poll(context), watch = Watch::current()).0)
    })
    .await
}

/// Says that this share of the call is done. The work that follows counts for no more, until this is called again.
pub(crate) fn reach(share: f64) {
    CURRENT.with_borrow_mut(|watch| watch.iter_mut().for_each(|watch| watch.span = [share; 2]));
}

/// Reports, and says whether the work is still wanted.
pub(crate) fn goes_on() -> bool {
    let Some(Watch { shared, is_caller, span: [share, _] }) = Watch::current() else { return true };
    let done = f64::from_bits(shared.done.fetch_max(share.to_bits(), Relaxed)).max(share);
    if is_caller && !shared.is_stopped.load(Relaxed) && (shared.progress.0)(done).is_break() {
        shared.is_stopped.store(true, Relaxed);
    }
    !shared.is_stopped.load(Relaxed)
}

pub(crate) fn check() -> Result<()> {
    if goes_on() { Ok(()) } else { Err(Error::Cancelled) }
}
