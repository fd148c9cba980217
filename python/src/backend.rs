//! Keeps the back ends open, and runs work on threads that suit a process which may have been forked.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use wgpu_pooling::{Backend, Error, Pooler, Progress};

use crate::errors::exception;

/// Looking for signals takes the GIL, so it is done only this often.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(100);

pub fn parse(name: Option<&str>) -> PyResult<Option<Backend>> {
    name.map(str::parse).transpose().map_err(exception)
}

/// Refuses a name that is no back end's, and opens nothing.
#[pyfunction]
pub fn check_backend(backend: Option<&str>) -> PyResult<()> {
    parse(backend).map(drop)
}

/// The back end that was demanded, or else whichever is done soonest with each job. Each is opened once.
pub fn pooler(demanded: Option<Backend>) -> Result<Pooler, Error> {
    static GPU: OnceLock<Result<Pooler, Error>> = OnceLock::new();
    static SOONEST: LazyLock<Pooler> = LazyLock::new(Pooler::soonest);
    match demanded {
        Some(Backend::Gpu) => GPU.get_or_init(|| Pooler::with_backend_blocking(Backend::Gpu)).clone(),
        Some(backend) => Pooler::with_backend_blocking(backend),
        None => Ok(SOONEST.clone()),
    }
}

/// What this back end computes on, for people to read.
#[pyfunction]
pub fn device_name(py: Python<'_>, backend: Option<&str>) -> PyResult<String> {
    let backend = parse(backend)?;
    without_the_gil(py, |_| Ok(pooler(backend)?.device_name()))
}

/// Lets Python's other threads run during `work`, which a signal's handler stops by raising, as Ctrl-C's does.
pub fn without_the_gil<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Progress) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (raised, last) = (Arc::new(OnceLock::new()), Mutex::new(Instant::now()));
    let kept = Arc::clone(&raised);
    let progress = Progress::new(move |_| {
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.elapsed() > BETWEEN_SIGNALS {
            if let Err(error) = Python::attach(|py| py.check_signals()) {
                kept.get_or_init(|| error);
                return ControlFlow::Break(());
            }
            *last = Instant::now();
        }
        ControlFlow::Continue(())
    });
    let result = on_live_threads(py, || work(progress));
    raised.get().map_or(result, |error| Err(error.clone_ref(py)))
}

/// Rayon's own threads don't survive a fork, so a forked
/// process works on a pool of its own.
fn on_live_threads<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    static RAYON_OWNER: OnceLock<u32> = OnceLock::new();
    // It is locked only under the GIL, and so never during a fork.
    static FORKED: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    if *RAYON_OWNER.get_or_init(std::process::id) == std::process::id() {
        return py.detach(work).map_err(exception);
    }
    let threads = match &mut *FORKED.lock().unwrap_or_else(PoisonError::into_inner) {
        Some((process, threads)) if *process == std::process::id() => *threads,
        stale => {
            let threads = ThreadPoolBuilder::new()
                .build()
                .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
            stale.insert((std::process::id(), Box::leak(Box::new(threads)))).1
        }
    };
    py.detach(|| threads.install(work)).map_err(exception)
}
