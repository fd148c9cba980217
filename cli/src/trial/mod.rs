//! `trial`: everything that there is to learn from a GPU, within a time budget.
//!
//! This process never touches the driver. It hands tasks to worker processes, so that a driver which
//! crashes or hangs takes only one worker with it.

mod messages;
mod process;
mod pytorch;
mod report;
mod supervisor;
mod tasks;
mod verdicts;
mod worker;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling_benches::{IMAGING, MEDIANS, MODELS, ONE_ITEM, parse};

pub use worker::serve;

use crate::bench::workload;
use messages::{Problem, Task, Work};
use pytorch::PyTorch;
use report::Report;
use supervisor::Supervisor;
use tasks::Stage;

/// The part of the budget that is kept for stopping the workers and writing the verdicts.
const RESERVE: f64 = 0.02;
/// Each worker holds a device and a row's tensors, so more than this many cost more than they gain.
const MOST_WORKERS: usize = 8;

/// Try a GPU within a time budget: risky kernels, the cases, every kernel family, and large and small
/// jobs beside PyTorch.
#[derive(Args)]
pub struct Trial {
    /// Files of conformance cases.
    #[arg(value_name = "CASES.jsonl")]
    cases: Vec<PathBuf>,
    /// Where to write the report, the rows, and the WGSL of kernels that break the driver.
    #[arg(long, default_value = "trial", value_name = "FOLDER")]
    out: PathBuf,
    /// The time budget. What doesn't fit in it is reported as not run.
    #[arg(long, default_value_t = 480, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// How long one kernel may take to compile, or one task to run, before it counts as stalled.
    #[arg(long, default_value_t = 30, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    stall_seconds: u32,
    /// Run only these stages. They keep their usual order.
    #[arg(long, value_enum, value_delimiter = ',', value_name = "STAGE")]
    stages: Vec<Stage>,
    /// How many processes compile and check side by side. The default is half the cores, up to 8.
    #[arg(long, value_name = "COUNT")]
    workers: Option<NonZeroUsize>,
    /// How many problems to run in the 16-bit stage, and with each kernel family forced.
    #[arg(long, default_value = "64", value_name = "COUNT")]
    problems: NonZeroUsize,
    /// A JSON list of workloads for the bench stage. May be repeated. The default is the built-in model and
    /// imaging workloads.
    #[arg(long, value_name = "FILE")]
    workloads: Vec<PathBuf>,
    /// Time only the workloads whose names contain one of these.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Repeat each workload's batch until its input has this many MiB, to get past the GPU's cache.
    #[arg(long, default_value_t = 256, value_name = "MIB")]
    least_mib: u32,
    /// The Python that has PyTorch.
    #[arg(long, default_value = "python3", value_name = "PROGRAM")]
    python: PathBuf,
    /// The device that PyTorch runs on.
    #[arg(long, default_value = "cuda", value_name = "DEVICE")]
    pytorch_device: String,
}

impl Trial {
    pub fn run(self) -> Result<()> {
        let start = Instant::now();
        let deadline = start + Duration::from_secs(self.seconds.into()).mul_f64(1.0 - RESERVE);
        let chosen =
            Stage::ALL.into_iter().filter(|stage| self.stages.is_empty() || self.stages.contains(stage));
        let stages = chosen.map(|stage| Ok((stage, self.tasks(stage)?))).collect::<Result<Vec<_>>>()?;
        ensure!(
            stages.iter().any(|(_, tasks)| !tasks.is_empty()),
            "there is nothing to run; name files of cases"
        );

        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let workers = self.workers.map_or((cores / 2).clamp(1, MOST_WORKERS), NonZeroUsize::get);
        let stall = Duration::from_secs(self.stall_seconds.into());
        let supervisor = Supervisor::new(workers, cores.div_ceil(workers), stall, deadline);
        let adapter = supervisor.adapter().context("cannot open the GPU")?;
        let report = Report::create(&self.out, adapter)?;

        // Importing PyTorch takes seconds, which pass while the earlier stages run.
        let times_rows = stages.iter().any(|(stage, _)| stage.has_pytorch());
        let mut pytorch =
            times_rows.then(|| PyTorch::start(self.python, self.pytorch_device, stall, deadline));
        for (number, (stage, tasks)) in stages.iter().enumerate() {
            // Time that a stage doesn't use goes to the later ones.
            let weights: f64 = stages[number..].iter().map(|(stage, _)| stage.weight()).sum();
            let left = deadline.saturating_duration_since(Instant::now());
            let end = Instant::now() + left.mul_f64(stage.weight() / weights);
            let mut pytorch = pytorch.as_mut().filter(|_| stage.has_pytorch());
            report.begin(*stage, tasks.len(), pytorch.as_mut().map(|pytorch| pytorch.describe()))?;
            supervisor.run(*stage, tasks, end, pytorch, &report)?;
            report.end(*stage)?;
        }
        ensure!(report.finish(start.elapsed())?, crate::messages::AlreadyReported);
        Ok(())
    }

    fn tasks(&self, stage: Stage) -> Result<Vec<Task>> {
        match stage {
            Stage::SixteenBit => Ok(tasks::sixteen_bit(self.problems.get())),
            Stage::Cases => tasks::cases(&self.cases),
            Stage::Families => Ok(tasks::families(self.problems.get())),
            Stage::Bench => {
                let workloads = workload::load(&self.workloads, &[MODELS, IMAGING], &self.only)?;
                tasks::rows(&workloads, u64::from(self.least_mib) << 20)
            }
            Stage::OneItem => self.items(ONE_ITEM, Work::Item),
            Stage::Medians => self.items(MEDIANS, |problem| Work::Row { problem, least_bytes: 0 }),
            Stage::Calls => Ok(vec![Task { label: "host calls".into(), work: Work::Calls }]),
        }
    }

    fn items(&self, list: &str, work: fn(Problem) -> Work) -> Result<Vec<Task>> {
        let mut workloads = parse(list)?;
        workloads.retain(|workload| workload::is_chosen(workload, &self.only));
        tasks::items(&workloads, work)
    }
}
