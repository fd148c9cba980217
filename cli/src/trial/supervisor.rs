//! Hands a stage's tasks to workers, and finds out which kernel was at fault when one dies.

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use super::messages::{Adapter, Event, Kernel, Row, Task};
use super::process::{Process, STARTING, Silence};
use super::pytorch::PyTorch;
use super::report::Report;
use super::tasks::Stage;

type Worker = Process<Event>;
/// Whoever holds this lock has the GPU to itself, for timing our kernels and then PyTorch's.
type Turn<'a> = Mutex<Option<&'a mut PyTorch>>;

pub struct Supervisor {
    workers: usize,
    /// How many threads each worker computes the right answers with.
    threads: usize,
    stall: Duration,
    deadline: Instant,
}

enum Outcome {
    Passed(Option<Row>),
    Failed(String),
    /// It failed, and the worker must be replaced.
    Broke(String),
    OutOfTime,
}

impl Supervisor {
    pub fn new(workers: usize, threads: usize, stall: Duration, deadline: Instant) -> Self {
        Self { workers, threads, stall, deadline }
    }

    /// The adapter that workers open.
    pub fn adapter(&self) -> Result<Adapter> {
        Ok(self.start_worker()?.1)
    }

    /// Runs `tasks` in order, side by side, and starts none after `end`.
    pub fn run(
        &self,
        stage: Stage,
        tasks: &[Task],
        end: Instant,
        pytorch: Option<&mut PyTorch>,
        report: &Report,
    ) -> Result<()> {
        let (next, turn) = (AtomicUsize::new(0), Mutex::new(pytorch));
        let work = || {
            let mut idle = None;
            while Instant::now() < end
                && let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed))
            {
                let outcome = match idle.take().map_or_else(|| self.start_worker().map(|it| it.0), Ok) {
                    Ok(worker) => self.attend(idle.insert(worker), task, &turn, report)?,
                    Err(_) if Instant::now() >= self.deadline => Outcome::OutOfTime,
                    Err(error) => Outcome::Broke(format!("the GPU can't be opened again: {error:#}")),
                };
                match outcome {
                    Outcome::Passed(row) => report.pass(stage, row)?,
                    Outcome::Failed(reason) => report.fail(stage, task, &reason)?,
                    Outcome::Broke(reason) => {
                        idle = None;
                        report.fail(stage, task, &reason)?;
                    }
                    Outcome::OutOfTime => break,
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.workers).map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
        })
    }

    fn start_worker(&self) -> Result<(Worker, Adapter)> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut worker =
            Worker::start(command.arg("trial-worker").env("RAYON_NUM_THREADS", self.threads.to_string()))?;
        match worker.receive(STARTING, self.deadline).map_err(|silence| anyhow!("the process {silence}"))? {
            Event::Opened(adapter) => Ok((worker, adapter)),
            Event::Failed { reason, .. } => bail!(reason),
            _ => bail!("a worker began work before it had a device"),
        }
    }

    /// Sees `worker` through one task. An error is a failure to write the report.
    fn attend(&self, worker: &mut Worker, task: &Task, turn: &Turn<'_>, report: &Report) -> Result<Outcome> {
        let (mut kernels, mut compiled, mut timing) = (Vec::<Kernel>::new(), 0, None);
        worker.send(task);
        let failure = loop {
            match worker.receive(self.stall, self.deadline) {
                Ok(Event::Planned(planned)) => {
                    let broken = planned.iter().find(|kernel| report.is_broken(kernel));
                    worker.send(&broken.is_none());
                    if let Some(kernel) = broken {
                        return Ok(Outcome::Failed(format!(
                            "it needs {}, which doesn't compile",
                            kernel.id()
                        )));
                    }
                    kernels = planned;
                }
                Ok(Event::Compiled { ms }) => {
                    report.compiled(&kernels[compiled], ms);
                    compiled += 1;
                }
                Ok(Event::Noted(line)) => report.note(&line)?,
                Ok(Event::Ready(saved)) => {
                    timing = Some((turn.lock().expect("no thread panics in its turn"), saved));
                    worker.send(&true);
                }
                Ok(Event::Passed(mut row)) => {
                    if let (Some(row), Some((pytorch, saved))) = (&mut row, &mut timing)
                        && let Some(pytorch) = pytorch.as_mut()
                        && let Err(reason) = pytorch.time(task, saved, row)
                    {
                        report.note(&format!("{}: PyTorch wasn't timed: {reason:#}", task.label))?;
                    }
                    return Ok(Outcome::Passed(row));
                }
                Ok(Event::Failed { reason, device: false }) => return Ok(Outcome::Failed(reason)),
                Ok(Event::Failed { reason, device: true }) => break format!("failed ({reason})"),
                Ok(Event::Opened(_)) => bail!("a worker opened its device twice"),
                Err(Silence::OutOfTime) => return Ok(Outcome::OutOfTime),
                Err(silence) => break silence.to_string(),
            }
        };
        Ok(Outcome::Broke(match kernels.get(compiled) {
            Some(kernel) => {
                report.mark_broken(kernel);
                format!("compiling a kernel {failure}. Its WGSL is in {}", report.save(kernel)?)
            }
            None if kernels.is_empty() => format!("it {failure}"),
            // Some drivers finish compiling only when a kernel first runs, so any of them may be at fault.
            None => {
                let files = kernels.iter().map(|kernel| report.save(kernel)).collect::<Result<Vec<_>>>()?;
                format!("running it {failure}. Its WGSL is in {}", files.join(" and "))
            }
        }))
    }
}
