//! `bench`: times workloads beside a copy of the same bytes.

pub mod calls;
mod cliffs;
mod cpu;
mod data;
pub mod draw;
pub mod gpu;
mod peaks;
mod pyramid;
mod sweep;
pub mod timing;
pub mod workload;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use wgpu_pooling::{Backend, DType, Family, GpuPooler, Layout, Pooler, Target};
use wgpu_pooling_benches::{MODELS, OPERATOR, Workload};

use crate::backend::BackendFlag;
use crate::messages::say;
use crate::options::one_of;
use timing::Contest;
use workload::{COMPARED_TYPES, Instance};

/// Time workloads in both layouts, beside a copy of the same bytes. Each result is checked first.
#[derive(Args)]
pub struct Bench {
    /// A JSON list of workloads. The default is the built-in list, in f32, f16 and u8, and then
    /// argmax, adaptive, backward and unpool rows.
    #[arg(long, value_name = "FILE")]
    workloads: Option<PathBuf>,
    /// Print one JSON object a row.
    #[arg(long)]
    json: bool,
    /// The types to run each workload in, unless it names its own.
    #[arg(long, value_delimiter = ',', value_parser = one_of(DType::ALL))]
    dtype: Vec<DType>,
    /// Run only the workloads whose names contain one of these.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Use this kernel family wherever it can do the job.
    #[arg(long, value_parser = one_of(Family::ALL))]
    family: Option<Family>,
    /// Repeat each workload's batch until its input has this many MiB. A large GPU's cache holds
    /// the usual sizes.
    #[arg(long, default_value_t = 0, value_name = "MIB")]
    least_mib: u32,
    /// Write each row's input and result into this folder, as `.npy` files.
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Instead, draw this many problems, and time the planner's choice beside every kernel family. On
    /// the CPU, time each beside a copy.
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["workloads", "json", "dtype", "only", "family", "save"])]
    sweep: Option<u64>,
    /// Instead, time what small calls pay: compiling, preparing, binding, recording and transfers.
    #[arg(long, conflicts_with_all = ["workloads", "json", "dtype", "only", "family", "save", "sweep", "least_mib"])]
    calls: bool,
    /// Instead, time every mip level of a 1920x1080 texture.
    #[arg(long, conflicts_with_all = ["workloads", "json", "dtype", "only", "family", "save", "sweep", "least_mib", "calls"])]
    pyramid: bool,
    /// Instead, time the best 100 peaks of a heat map, beside its 3x3 maximum.
    #[arg(long, conflicts_with_all = ["workloads", "json", "dtype", "only", "family", "save", "sweep", "least_mib", "calls", "pyramid"])]
    peaks: bool,
    /// How long to keep timing each row, in milliseconds.
    #[arg(long, default_value_t = 500, value_name = "MS")]
    time: u64,
    #[command(flatten)]
    backend: BackendFlag,
}

#[derive(Serialize)]
struct Row {
    name: String,
    layout: &'static str,
    dtype: &'static str,
    kernel: String,
    ms: f64,
    copy_ms: f64,
    bytes: u64,
    device: String,
    /// Whether it is one of the rows that are run in every type, and so are summed up.
    #[serde(skip)]
    compared: bool,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let (workloads, dtypes) = self.workloads()?;
        let pooler = self.backend.best()?;
        ensure!(
            pooler.backend() != Backend::Reference,
            "the reference isn't built for speed; bench gpu or cpu"
        );
        ensure!(self.family.is_none() || pooler.gpu().is_some(), "--family is for --backend gpu");
        let (time, least_bytes) = (Duration::from_millis(self.time), u64::from(self.least_mib) << 20);
        if self.peaks {
            return peaks::run(&pooler, time);
        }
        if let (Some(count), None) = (self.sweep, pooler.gpu()) {
            return cliffs::run(count, time);
        }
        if self.calls || self.pyramid || self.sweep.is_some() {
            let gpu = pooler.gpu().context("--calls and --pyramid are for --backend gpu")?;
            return match self.sweep {
                Some(count) => sweep::run(gpu, count, least_bytes, time),
                None if self.pyramid => pyramid::run(gpu, time),
                None => calls::run(gpu, time),
            };
        }
        let forced = |gpu: &GpuPooler| {
            gpu.clone().with_target(self.family.into_iter().fold(gpu.target().clone(), Target::with_family))
        };
        let pooler = pooler.gpu().map(forced).map_or(pooler.clone(), Pooler::from);
        let device = pooler.gpu().cloned().map(gpu::Device::new);

        if !self.json {
            writeln!(
                stdout(),
                "{:<28} {:<6} {:<5} {:>8} {:>8} {:>6}  kernel",
                "workload",
                "layout",
                "type",
                "ms",
                "copy ms",
                "ratio"
            )?;
        }
        let mut rows = Vec::new();
        for workload in &workloads {
            let own_type = workload
                .dtype
                .as_deref()
                .map(str::parse)
                .transpose()
                .with_context(|| workload.name.clone())?;
            for &layout in Layout::ALL {
                let layout_name = layout_name(layout);
                let dtypes = own_type.as_ref().map_or(&dtypes[..], std::slice::from_ref);
                let contest = |&dtype: &DType| {
                    let contest = Instance::new(workload, layout, dtype, least_bytes).and_then(|instance| {
                        let (data, output) = instance.checked_data(&pooler)?;
                        if let Some(folder) = &self.save {
                            instance.save(
                                &folder.join(format!("{}.{layout_name}.{dtype}", workload.name)),
                                &data,
                                &output,
                            )?;
                        }
                        device.as_ref().map_or_else(
                            || cpu::contest(&instance.job, &data),
                            |device| device.contest(&instance.job, &data),
                        )
                    });
                    contest.with_context(|| format!("{} {layout_name} {dtype}", workload.name))
                };
                let mut contests = dtypes.iter().map(contest).collect::<Result<Vec<_>>>()?;
                let times = timing::time(&mut contests, time)?;
                for ((Contest { kernel, bytes, .. }, [ms, copy_ms]), dtype) in
                    contests.into_iter().zip(times).zip(dtypes)
                {
                    let (name, device, compared) =
                        (workload.name.clone(), pooler.device_name(), own_type.is_none());
                    let row = Row {
                        name,
                        layout: layout_name,
                        dtype: dtype.name(),
                        kernel,
                        ms,
                        copy_ms,
                        bytes,
                        device,
                        compared,
                    };
                    self.print(&row)?;
                    rows.push(row);
                }
            }
        }
        rows.retain(|row| row.compared);
        for line in dtypes.iter().filter_map(|dtype| summary(&rows, *dtype)) {
            if self.json { say!("{line}") } else { writeln!(stdout(), "{line}")? }
        }
        Ok(())
    }

    fn workloads(&self) -> Result<(Vec<Workload>, Vec<DType>)> {
        let workloads = workload::load(self.workloads.as_slice(), &[MODELS, OPERATOR], &self.only)?;
        let usual_types = if self.workloads.is_some() { vec![DType::F32] } else { COMPARED_TYPES.to_vec() };
        Ok((workloads, if self.dtype.is_empty() { usual_types } else { self.dtype.clone() }))
    }

    fn print(&self, row: &Row) -> Result<()> {
        let Row { name, layout, dtype, kernel, ms, copy_ms, .. } = row;
        Ok(match self.json {
            true => writeln!(stdout(), "{}", serde_json::to_string(row)?),
            false => writeln!(
                stdout(),
                "{name:<28} {layout:<6} {dtype:<5} {ms:>8.3} {copy_ms:>8.3} {:>6.2}  {kernel}",
                ms / copy_ms
            ),
        }?)
    }
}

pub fn layout_name(layout: Layout) -> &'static str {
    if layout == Layout::ChannelsLast { "nhwc" } else { "nchw" }
}

fn summary(rows: &[Row], dtype: DType) -> Option<String> {
    let of = |dtype: DType| rows.iter().filter(move |row| row.dtype == dtype.name());
    let ratio = |row: &Row| row.ms / row.copy_ms;
    let worst = of(dtype).max_by(|a, b| ratio(a).total_cmp(&ratio(b)))?;
    let mut line = format!(
        "{dtype}: {} rows, geometric mean {:.2} times the copy, worst {:.2} ({} {})",
        of(dtype).count(),
        geometric_mean(of(dtype).map(ratio)),
        ratio(worst),
        worst.name,
        worst.layout,
    );
    if dtype != DType::F32 && of(DType::F32).next().is_some() {
        line += &format!(
            ", {:.2} times f32's time",
            geometric_mean(of(dtype).zip(of(DType::F32)).map(|(row, base)| row.ms / base.ms))
        );
    }
    Some(line)
}

pub fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value.ln(), count + 1.0));
    (sum / count).exp()
}
