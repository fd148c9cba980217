//! The trial's stages, and the tasks of each.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use fastrand::Rng;
use serde_json::{Value, json};
use wgpu_pooling::{DType, Family, Job, Layout, Program, Target};
use wgpu_pooling_benches::Workload;

use super::messages::{Problem, Task, Work};
use crate::bench::draw::{self, pick};
use crate::bench::layout_name;
use crate::bench::workload::COMPARED_TYPES;
use crate::case;
use crate::files::read_text;

/// Drawing gives up after this many problems for each one that is wanted.
const DRAWS_PER_PROBLEM: usize = 100;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stage {
    /// Tiled f16 and bf16 kernels whose rows aren't multiples of 4, which have crashed a compiler.
    #[value(name = "16-bit")]
    SixteenBit,
    /// The conformance cases.
    Cases,
    /// Random problems, with each kernel family forced in turn.
    Families,
    /// The workloads, beside a copy and beside PyTorch.
    Bench,
    /// Workloads with no batch to fill the device, beside a kernel with a thread for each output and beside PyTorch.
    OneItem,
    /// Medians of a picture.
    Medians,
    /// Host calls of every size, beside the CPU back end.
    Calls,
}

impl Stage {
    pub const ALL: [Self; 7] = [
        Self::SixteenBit,
        Self::Cases,
        Self::Families,
        Self::Bench,
        Self::OneItem,
        Self::Medians,
        Self::Calls,
    ];

    pub fn name(self) -> String {
        self.to_possible_value().expect("no stage is hidden").get_name().into()
    }

    /// Its sixteenths of the time budget.
    pub fn weight(self) -> f64 {
        match self {
            Self::SixteenBit | Self::OneItem | Self::Medians | Self::Calls => 1.0,
            Self::Families => 2.0,
            Self::Cases => 4.0,
            Self::Bench => 6.0,
        }
    }

    pub fn has_pytorch(self) -> bool {
        matches!(self, Self::Bench | Self::OneItem)
    }
}

/// Tiles that write 16-bit rows whose length isn't a multiple of 4, so that threads share words.
pub fn sixteen_bit(count: usize) -> Vec<Task> {
    let draw = |rng: &mut Rng| {
        let (taps, stride) = pick(rng, &[(2, 2), (2, 2), (3, 2), (3, 1), (2, 1), (5, 1)]);
        let (rank, op) =
            (pick(rng, &[1, 2, 2, 2]), pick(rng, &["max", "max", "min", "avg", "avg", "argmax"]));
        let mut shape = vec![2, pick(rng, &[1, 2, 3, 6, 8])];
        shape.extend((0..rank).map(|_| rng.u32(7..40)));
        let workload = json!({
            "op": op, "shape": shape, "window": vec![taps; rank], "stride": vec![stride; rank],
            "pad": vec![(taps - 1) / 2; rank],
        });
        (workload, pick(rng, &[DType::F16, DType::Bf16]))
    };
    let has_ragged_rows = |job: &Job| {
        // With channels last, a row is a pixel's channels, and also all the pixels along x.
        let inner = if job.op().get_layout() == Layout::ChannelsLast { 2 } else { 1 };
        !job.output().shape().iter().rev().take(inner).product::<usize>().is_multiple_of(4)
    };
    forced(Family::Tiled, count, draw, has_ragged_rows)
}

pub fn cases(files: &[PathBuf]) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for path in files {
        tasks.extend(case::lines(&read_text(path)?).map(|(number, line)| Task {
            label: format!("{}:{number}", path.display()),
            work: Work::Case(line.into()),
        }));
    }
    Ok(tasks)
}

/// The families take turns, so that each has been tried if the time runs out.
pub fn families(count: usize) -> Vec<Task> {
    let gpu_types: Vec<_> = DType::ALL.iter().copied().filter(|dtype| dtype.size() < 8).collect();
    let draw = |rng: &mut Rng| {
        let mut workload = draw::workload(rng, [1500, 70, 22]);
        workload["call"] = pick(rng, &["pool", "pool", "pool", "pool", "backward", "unpool"]).into();
        (workload, pick(rng, &gpu_types))
    };
    let lists: Vec<_> = Family::ALL.iter().map(|&family| forced(family, count, draw, |_| true)).collect();
    (0..count).flat_map(|number| lists.iter().filter_map(move |list| list.get(number).cloned())).collect()
}

/// Each workload in both layouts, in the three compared types and in its own.
pub fn rows(workloads: &[Workload], least_bytes: u64) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for workload in workloads {
        let own =
            workload.dtype.as_deref().map(str::parse).transpose().with_context(|| workload.name.clone())?;
        let dtypes = COMPARED_TYPES.into_iter().chain(own.filter(|own| !COMPARED_TYPES.contains(own)));
        for (dtype, &layout) in dtypes.flat_map(|dtype| Layout::ALL.iter().map(move |layout| (dtype, layout)))
        {
            let label = format!("{} {} {dtype}", workload.name, layout_name(layout));
            let problem = Problem::new(workload.clone(), layout, dtype);
            problem.instance(least_bytes).with_context(|| label.clone())?;
            tasks.push(Task { label, work: Work::Row { problem, least_bytes } });
        }
    }
    Ok(tasks)
}

/// Each workload in its own type, and in both layouts if it has several channels.
pub fn items(workloads: &[Workload], work: fn(Problem) -> Work) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for workload in workloads {
        let dtype = workload.dtype.as_deref().unwrap_or("f32").parse()?;
        for &layout in Layout::ALL.iter().take(workload.shape[1]) {
            let label = format!("{} {} {dtype}", workload.name, layout_name(layout));
            tasks.push(Task { label, work: work(Problem::new(workload.clone(), layout, dtype)) });
        }
    }
    Ok(tasks)
}

/// The first `count` drawn problems that are valid, that `suits` accepts, and that `family` really
/// runs when it is forced. They are the same every time.
fn forced(
    family: Family,
    count: usize,
    draw: impl Fn(&mut Rng) -> (Value, DType),
    suits: impl Fn(&Job) -> bool,
) -> Vec<Task> {
    let (mut rng, target) = (Rng::with_seed(family as u64), Target::default().with_family(family));
    let attempt = |_| {
        let ((workload, dtype), layout) = (draw(&mut rng), pick(&mut rng, Layout::ALL));
        let label = format!("{family} {} {dtype} {workload}", layout_name(layout));
        let problem =
            Problem::new(serde_json::from_value(workload).expect("it is a workload"), layout, dtype);
        let job = problem.instance(0).ok().map(|instance| instance.job).filter(&suits)?;
        // The problems are small, so every other one is planned as a large job.
        let width = if rng.bool() { 0 } else { target.width() };
        let runs = Program::new(&job, &target.clone().with_width(width))
            .ok()?
            .dispatches()
            .iter()
            .any(|it| it.family() == family);
        runs.then(|| Task { label, work: Work::Forced { problem, family: family.to_string(), width } })
    };
    (0..count.saturating_mul(DRAWS_PER_PROBLEM)).filter_map(attempt).take(count).collect()
}
