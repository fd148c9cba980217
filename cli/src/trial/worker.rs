//! The process that opens the device and does the trial's tasks.

use std::io::{Write, stdin, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use wgpu_pooling::{Backend, DeviceClass, Family, GpuPooler, Job, Pooler, Program, Slot, Target, Window};

use super::messages::{Adapter, Event, Kernel, Problem, Row, Saved, Task, Work};
use super::process::FOLDER_VARIABLE;
use crate::bench::gpu::Device;
use crate::bench::{calls, layout_name, timing};
use crate::case::Case;

/// How long each turn of timing a row lasts at least. There are hundreds of rows to fit in the budget.
const TURN: Duration = Duration::from_millis(10);
/// The longest side of a window that counts as small.
const SMALL_WINDOW: u32 = 5;

/// The supervisor said no.
#[derive(Debug, thiserror::Error)]
#[error("the task was dropped")]
struct Dropped;

pub fn serve() -> Result<()> {
    let gpu = match GpuPooler::new_blocking() {
        Ok(gpu) => gpu,
        Err(error) => return send(&Event::Failed { reason: error.to_string(), device: true }),
    };
    let own = gpu.target().clone();
    let name = Pooler::from(gpu.clone()).device_name();
    send(&Event::Opened(Adapter { name, is_software: own.class() == DeviceClass::Software }))?;
    // Even a software driver gets a real GPU's kernels, so that a rehearsal tries the same ones.
    let hardware =
        if own.class() == DeviceClass::Software { Target::new(DeviceClass::Hardware) } else { own.clone() };
    let gpu = gpu.with_target(
        hardware
            .with_max_storage_buffer_binding_size(own.max_storage_buffer_binding_size())
            .with_max_buffer_size(own.max_buffer_size()),
    );
    while let Some(task) = receive::<Task>()? {
        match perform(&gpu, &task.work) {
            Ok(row) => send(&Event::Passed(row))?,
            Err(error) if error.is::<Dropped>() => {}
            Err(error) => {
                let device =
                    error.downcast_ref::<wgpu_pooling::Error>().is_some_and(|it| it.code() == "device");
                send(&Event::Failed { reason: format!("{error:#}"), device })?;
            }
        }
    }
    Ok(())
}

fn perform(gpu: &GpuPooler, work: &Work) -> Result<Option<Row>> {
    match work {
        Work::Case(line) => {
            let case = Case::parse(line)?;
            if let Some(job) = case.job() {
                compile(gpu, &job)?;
            }
            case.check(&gpu.clone().into()).map(|()| None)
        }
        Work::Forced { problem, family, width } => {
            let gpu =
                gpu.clone().with_target(gpu.target().clone().with_family(family.parse()?).with_width(*width));
            let instance = problem.instance(0)?;
            compile(&gpu, &instance.job)?;
            instance.checked_data(&gpu.into()).map(|_| None)
        }
        Work::Row { problem, least_bytes } => row(gpu, problem, *least_bytes, false).map(Some),
        Work::Item(problem) => row(gpu, problem, 0, true).map(Some),
        Work::Calls => calls::break_even(gpu, TURN, |line| send(&Event::Noted(line))).map(|()| None),
    }
}

/// Compiles the job's kernels one at a time, so that the supervisor knows which one is under way.
fn compile(gpu: &GpuPooler, job: &Job) -> Result<()> {
    // If the job can't be planned whole, running it either cuts it into slabs or gives the reason.
    let Ok(program) = Program::new(job, gpu.target()) else { return Ok(()) };
    let (mut dispatches, mut kernels) = (Vec::new(), Vec::<Kernel>::new());
    for dispatch in program.dispatches() {
        let wgsl = dispatch.wgsl();
        if kernels.iter().all(|known| known.wgsl != wgsl) {
            kernels.push(Kernel { name: dispatch.name(), wgsl });
            dispatches.push(dispatch);
        }
    }
    ask(&Event::Planned(kernels))?;
    for dispatch in dispatches {
        let start = Instant::now();
        gpu.compile(dispatch)?;
        send(&Event::Compiled { ms: start.elapsed().as_secs_f64() * 1e3 })?;
    }
    Ok(())
}

/// Times the problem with its batch repeated, and checks the first and the last repeat of the result.
/// Only one batch is ever on the host, which is what makes hundreds of large rows fit in the budget.
fn row(gpu: &GpuPooler, problem: &Problem, least_bytes: u64, beside_naive: bool) -> Result<Row> {
    let (once, job) = (problem.instance(0)?, problem.instance(least_bytes)?.job);
    compile(gpu, &job)?;
    let cpu = Pooler::with_backend_blocking(Backend::Cpu)?;
    let sample = once.sample(&cpu)?;
    let want = once.run(&sample, &cpu)?;
    let (data, count) = (once.data(sample), want.values.info().element_count());
    let repeats = job.output().element_count().checked_div(count).context("the workload is empty")?;

    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).context("only `trial` starts a worker")?);
    let [input, output] = ["input", "output"].map(|name| folder.join(name));
    for (path, bytes) in [(&input, &data[0].1[..]), (&output, want.values.as_bytes())] {
        std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let device = Device::new(gpu.clone());
    ask(&Event::Ready(Saved { input, output, repeats }))?;

    let loaded = device.load(&job, &data)?;
    let naive =
        Device::new(gpu.clone().with_target(gpu.target().clone().with_family(Family::General).with_width(0)));
    let mut contests = vec![device.contest_of(&loaded)?];
    contests.extend(beside_naive.then(|| naive.contest(&job, &data)).transpose()?);
    let times = timing::time(&mut contests, TURN)?;
    let [ms, copy_ms] = times[0];
    for repeat in (0..repeats).step_by((repeats as usize - 1).max(1)) {
        let read = |slot, size: usize| {
            let bytes = count * size as u64;
            device.read(&loaded, slot, repeat * bytes..(repeat + 1) * bytes)
        };
        let indices = want.indices.is_some().then(|| read(Slot::Indices, size_of::<u32>())).transpose()?;
        let indices = indices.map(|bytes| bytemuck::pod_collect_to_vec::<u8, u32>(&bytes));
        once.compare(&read(Slot::Output, job.output().dtype().size())?, indices.as_deref(), &want)
            .with_context(|| format!("in repeat {} of {repeats}", repeat + 1))?;
    }

    let sides = job.window_at(&vec![0; job.output().shape().len() - 2])?;
    let is_small = sides.iter().all(|side| side.taps <= SMALL_WINDOW);
    let timing::Contest { kernel, bytes, .. } = contests.swap_remove(0);
    Ok(Row {
        name: problem.workload.name.clone(),
        layout: layout_name(job.op().get_layout()).into(),
        dtype: problem.dtype.clone(),
        kernel,
        ms,
        copy_ms,
        naive_ms: times.get(1).map(|[ms, _]| *ms),
        bytes,
        small_or_global: is_small || *job.op().get_window() == Window::Global,
        pytorch_ms: None,
        pytorch_converts: false,
    })
}

fn send(event: &Event) -> Result<()> {
    // The first newline ends any line that the driver has left unfinished.
    Ok(writeln!(stdout(), "\n{}", serde_json::to_string(event)?)?)
}

/// The supervisor's next message, unless it has gone.
fn receive<T: DeserializeOwned>() -> Result<Option<T>> {
    stdin().lines().next().map(|line| Ok(serde_json::from_str(&line?)?)).transpose()
}

/// Sends `event`, and fails unless the supervisor then says to go on.
fn ask(event: &Event) -> Result<()> {
    send(event)?;
    anyhow::ensure!(receive()? == Some(true), Dropped);
    Ok(())
}
