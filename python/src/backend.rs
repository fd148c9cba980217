//! Choosing and opening a back end, in a process that may have been forked.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use wgpu_pooling::{Backend, Job, Pooler, external};

use crate::errors::exception;

pub fn parse(name: Option<&str>) -> PyResult<Option<Backend>> {
    name.map(str::parse).transpose().map_err(exception)
}

/// Refuses a name that is no back end's, and opens nothing.
#[pyfunction]
pub fn check_backend(backend: Option<&str>) -> PyResult<()> {
    parse(backend).map(drop)
}

/// The back end that was demanded. Otherwise it is the CPU, unless a real GPU would finish `job` sooner.
pub fn pooler(demanded: Option<Backend>, job: Option<&Job>) -> PyResult<Pooler> {
    static DEMANDED: OnceLock<wgpu_pooling::Result<Pooler>> = OnceLock::new();
    static CHOSEN: OnceLock<wgpu_pooling::Result<Pooler>> = OnceLock::new();
    let opened = match demanded {
        Some(Backend::Gpu) if !may_use_a_gpu() => {
            let reason =
                "a forked process can't use the GPU that its parent opened; start workers with \"spawn\"";
            return Err(PyRuntimeError::new_err(reason));
        }
        Some(Backend::Gpu) => DEMANDED.get_or_init(|| Pooler::with_backend_blocking(Backend::Gpu)).clone(),
        None if job.is_some_and(external::is_worth_a_gpu) && may_use_a_gpu() => {
            CHOSEN.get_or_init(Pooler::new_blocking).clone()
        }
        _ => Pooler::with_backend_blocking(demanded.unwrap_or(Backend::Cpu)),
    };
    opened.map_err(exception)
}

/// What this back end computes on, for people to read.
#[pyfunction]
pub fn device_name(py: Python<'_>, backend: Option<&str>) -> PyResult<String> {
    let backend = parse(backend)?;
    without_the_gil(py, || Ok(pooler(backend, None)?.device_name()))
}

/// A driver's threads don't survive a fork, so only the first process to ask may have one.
fn may_use_a_gpu() -> bool {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    is_first_to_ask(&OWNER)
}

fn is_first_to_ask(owner: &AtomicU32) -> bool {
    let process = std::process::id();
    owner
        .compare_exchange(0, process, Ordering::Relaxed, Ordering::Relaxed)
        .err()
        .is_none_or(|owner| owner == process)
}

/// Lets Python's other threads run during `work`. Rayon's own threads don't survive a fork either, so a forked
/// process works on a pool of its own.
pub fn without_the_gil<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    static RAYON_OWNER: AtomicU32 = AtomicU32::new(0);
    // It is locked only under the GIL, and so never during a fork.
    static FORKED: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    if is_first_to_ask(&RAYON_OWNER) {
        return py.detach(work);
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
    py.detach(|| threads.install(work))
}
