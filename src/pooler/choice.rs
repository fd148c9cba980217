//! Which back end runs a call. The command and the npm and Python packages have no rule of their own.

use std::sync::Arc;
#[cfg(all(feature = "cpu-everyday", not(target_family = "wasm")))]
use std::sync::OnceLock;

use super::Pooler;
use crate::engine::Engine;
use crate::plan::check_supported;
use crate::{Backend, Error, ErrorKind, Job, Result, Runtime};

const DEFAULT_MEMORY_BUDGET: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub(super) enum Choice {
    /// The caller's, which is never left.
    Demanded,
    /// The pooler's own, for this reason.
    Made(&'static str),
    /// The CPU, until a job is worth opening the best device for.
    #[cfg(all(feature = "cpu-everyday", not(target_family = "wasm")))]
    Deferred(Arc<OnceLock<Result<Pooler>>>),
}

impl Pooler {
    /// Uses a real GPU if there is one, and otherwise the CPU back end, which is several times
    /// faster than a software driver. [`backend`](Self::backend) tells which, and
    /// [`reason`](Self::reason) why. A call that no GPU can run, such as one on `f64`, goes to the CPU.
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

    /// Uses the CPU back end, which does most poolings sooner than their data would reach a GPU. Only for a very
    /// large median, mode or `lp` does it open a real GPU, once, and it blocks while it does. It isn't in browsers.
    #[cfg(all(feature = "cpu-everyday", not(target_family = "wasm")))]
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
            #[cfg(all(feature = "cpu-everyday", not(target_family = "wasm")))]
            Choice::Deferred(_) => "it is done sooner than a GPU",
        }
    }

    /// The pooler that this one would run `job` on, which tells its back end, its device and the reason.
    pub fn for_job(&self, job: &Job) -> Result<Self> {
        let refusal = match &self.choice {
            #[cfg(all(feature = "cpu-everyday", not(target_family = "wasm")))]
            Choice::Deferred(best) if is_worth_a_gpu(job) && check_process().is_ok() => {
                let best = best.get_or_init(Self::new_blocking).clone()?;
                return best.with_memory_budget(self.memory_budget).for_job(job);
            }
            _ if self.backend() != Backend::Gpu => return Ok(self.clone()),
            _ => match self.check_runs(job) {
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

    fn check_runs(&self, job: &Job) -> Result<()> {
        if !matches!(self.engine, Engine::Runtime(_)) {
            check_process()?;
        }
        job.check_gpu_supports()
    }

    pub(crate) fn demanding(engine: Engine) -> Self {
        Self { engine, choice: Choice::Demanded, memory_budget: DEFAULT_MEMORY_BUDGET }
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

/// Whether the job costs the CPU much for each tap, and has many of them.
#[cfg(all(feature = "cpu-everyday", not(target_family = "wasm")))]
fn is_worth_a_gpu(job: &Job) -> bool {
    use crate::descriptor::{Combine, Term};

    /// The CPU sorts or raises about this many taps in the time that it takes to open a GPU and compile a kernel.
    const TAPS_WORTH_A_GPU: u64 = 1 << 29;

    let Some(pooling) = job.kind.pooling() else { return false };
    let is_costly = match pooling.op.reduce.combine() {
        Combine::Total(Term::Power(_)) => true,
        Combine::Order(_) => job.input().dtype().size() > 1,
        Combine::Total(_) | Combine::Extreme { .. } => false,
    };
    let outputs = job.pooled_shape().iter().map(|&size| size as u64);
    let taps = outputs.fold(pooling.most_taps(), u64::saturating_mul);
    is_costly && taps >= TAPS_WORTH_A_GPU && job.check_gpu_supports().is_ok()
}
