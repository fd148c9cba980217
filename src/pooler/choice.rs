//! Which back end runs a call. The command and the npm and Python packages have no rule of their own.

use std::sync::Arc;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
use std::sync::OnceLock;

use super::Pooler;
use crate::engine::Engine;
use crate::plan::check_supported;
use crate::{Backend, Error, ErrorKind, Job, Result, Runtime};

const DEFAULT_MEMORY_BUDGET: u64 = 1 << 30;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
const SOONER: &str = "it is done sooner than a GPU";

#[derive(Clone, Debug)]
pub(super) enum Choice {
    /// The caller's, which is never left.
    Demanded,
    /// The pooler's own, for this reason.
    Made(&'static str),
    /// The CPU, until a job is worth opening the best device for.
    #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
    Deferred(Arc<OnceLock<Result<Pooler>>>),
}

impl Pooler {
    /// Uses a real GPU if there is one, and otherwise the CPU back end, which is several times
    /// faster than a software driver. [`backend`](Self::backend) tells which, and
    /// [`reason`](Self::reason) why. A call that no GPU can run, such as one on `f64`, goes to the CPU. Outside a
    /// browser, so does one that the CPU is estimated to finish sooner, as it does most of them.
    pub async fn new() -> Result<Self> {
        Self::gpu_or_cpu(Self::with_backend(Backend::Gpu).await)
    }

    /// Chooses as [`new`](Self::new) does, given what came of opening a GPU, such as the caller's own.
    pub fn gpu_or_cpu(gpu: Result<Self>) -> Result<Self> {
        let reason = match gpu.as_ref().map_err(Error::kind) {
            Ok(gpu) if gpu.engine.is_software_driver() => "the only GPU adapter is a software driver",
            Ok(_) => return gpu.map(|gpu| gpu.because("there is a real GPU")),
            Err(ErrorKind::NoComputeShaders) => "no GPU adapter has compute shaders",
            Err(ErrorKind::NoAdapter) => "there is no GPU adapter",
            Err(_) => "the GPU couldn't be opened",
        };
        Self::cpu().or(gpu).map(|pooler| pooler.because(reason))
    }

    /// Chooses as [`new`](Self::new) does, but doesn't open a GPU until a job is estimated to gain more than that takes,
    /// as a very large median does. It blocks while it opens one. It isn't in browsers.
    #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
    pub fn soonest() -> Self {
        Self { choice: Choice::Deferred(Arc::default()), ..Self::demanding(Engine::Cpu) }
    }

    /// Uses this back end or fails. It never falls back to another.
    pub async fn with_backend(backend: Backend) -> Result<Self> {
        match backend {
            Backend::Gpu => cfg_select! {
                feature = "_gpu" => {{
                    check_process()?;
                    Ok(Self::demanding(Engine::Gpu(crate::versions::Gpu::open().await?)))
                }}
                _ => Err(Error::no_adapter("Turn on wgpu-pooling's `wgpu` feature.")),
            },
            Backend::Cpu => Self::cpu(),
            Backend::Reference => Ok(Self::demanding(Engine::Reference)),
        }
    }

    /// Uses a WebGPU implementation of the caller's own. It never falls back to another back end.
    pub fn with_runtime(runtime: impl Runtime + 'static) -> Self {
        Self::demanding(Engine::Runtime(Arc::new(runtime)))
    }

    /// Why the [`backend`](Self::backend) is that one, for people to read after "because".
    pub fn reason(&self) -> &str {
        match self.choice {
            Choice::Demanded => "it was asked for",
            Choice::Made(reason) => reason,
            #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
            Choice::Deferred(_) => SOONER,
        }
    }

    /// The pooler that this one would run `job` on, which tells its back end, its device and the reason.
    pub fn for_job(&self, job: &Job) -> Result<Self> {
        Ok(Self { progress: self.progress.clone(), ..self.choose(job)? })
    }

    fn choose(&self, job: &Job) -> Result<Self> {
        let refusal = match &self.choice {
            #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
            Choice::Deferred(best)
                if super::estimate::is_worth_opening_a_gpu(job) && check_process().is_ok() =>
            {
                let best = best.get_or_init(Self::new_blocking).clone()?;
                return best.with_memory_budget(self.memory_budget).for_job(job);
            }
            _ if self.backend() != Backend::Gpu => return Ok(self.clone()),
            _ => match self.check_runs(job) {
                #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
                Ok(())
                    if let (Choice::Made(_), Some(target)) = (&self.choice, self.engine.target())
                        && !super::estimate::gpu_gains(job, target, 0.0) =>
                {
                    return Ok(Self::demanding(Engine::Cpu).because(SOONER));
                }
                Ok(()) => return Ok(self.clone()),
                Err(refusal) => refusal,
            },
        };
        match self.choice {
            Choice::Demanded => Err(refusal),
            _ => Self::cpu()
                .map(|cpu| cpu.because("the GPU can't run this call"))
                .map_err(|_| refusal.with_kind(ErrorKind::NotBuilt)),
        }
    }

    /// The pooler that a deferred choice has come to.
    pub(super) fn opened(&self) -> Option<&Self> {
        match &self.choice {
            #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
            Choice::Deferred(best) => best.get()?.as_ref().ok(),
            _ => None,
        }
    }

    fn check_runs(&self, job: &Job) -> Result<()> {
        if !matches!(self.engine, Engine::Runtime(_)) {
            check_process()?;
        }
        job.check_gpu_supports()
    }

    pub(crate) fn demanding(engine: Engine) -> Self {
        Self { engine, choice: Choice::Demanded, memory_budget: DEFAULT_MEMORY_BUDGET, progress: None }
    }

    fn because(self, reason: &'static str) -> Self {
        Self { choice: Choice::Made(reason), ..self }
    }

    fn cpu() -> Result<Self> {
        cfg_select! {
            feature = "cpu-everyday" => Ok(Self::demanding(Engine::Cpu)),
            _ => Err(Error::descriptor("backend", "cpu needs wgpu-pooling's `cpu` feature").with_kind(ErrorKind::NotBuilt)),
        }
    }
}

impl Job {
    /// Fails with the reason if no GPU can run the job, however it is cut into slabs.
    pub fn check_gpu_supports(&self) -> Result<()> {
        check_supported(&self.kind)
    }
}

/// A driver's threads don't survive a fork, so of a process and its forks only the first to ask may have a GPU.
fn check_process() -> Result<()> {
    #[cfg(unix)]
    {
        static OWNER: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
        if *OWNER.get_or_init(std::process::id) != std::process::id() {
            let reason =
                "a forked process can't use the GPU that its parent opened; start workers with \"spawn\"";
            return Err(Error::device(reason));
        }
    }
    Ok(())
}
