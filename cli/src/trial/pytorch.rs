//! PyTorch as a peer, in a Python process that stays up from row to row.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::json;

use super::messages::{Row, Saved, Task, Work};
use super::process::{Process, STARTING};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    /// PyTorch's version and device.
    Opened(String),
    Timed {
        ms: f64,
        converts: bool,
    },
    Failed(String),
}

pub struct PyTorch {
    command: Command,
    stall: Duration,
    deadline: Instant,
    state: State,
}

enum State {
    Starting(Process<Answer>),
    /// With its version and device.
    Open(Process<Answer>, String),
    /// With the reason.
    Missing(String),
}

impl PyTorch {
    pub fn start(python: PathBuf, device: String, stall: Duration, deadline: Instant) -> Self {
        let mut command = Command::new(python);
        command.args(["-c", wgpu_pooling_benches::PYTORCH_SCRIPT, &device]);
        Self { state: State::start(&mut command), command, stall, deadline }
    }

    /// Waits for it to start, and gives its version and device, or the reason why it is missing.
    pub fn describe(&mut self) -> Result<String, String> {
        self.open().map(|(_, name)| name.to_owned()).map_err(str::to_owned)
    }

    /// Adds PyTorch's time to `row`, unless it is missing.
    pub fn time(&mut self, task: &Task, saved: &Saved, row: &mut Row) -> Result<()> {
        let (stall, deadline) = (self.stall, self.deadline);
        let (Work::Row { problem, .. } | Work::Item(problem), Ok((process, _))) = (&task.work, self.open())
        else {
            return Ok(());
        };
        process.send(
            &json!({ "work": problem.workload, "layout": row.layout, "dtype": row.dtype, "saved": saved }),
        );
        match process.receive(stall, deadline) {
            Ok(Answer::Timed { ms, converts }) => {
                (row.pytorch_ms, row.pytorch_converts) = (Some(ms), converts)
            }
            Ok(Answer::Failed(reason)) => {
                // After some errors CUDA refuses all further work in that process.
                if reason.contains("CUDA error") {
                    self.state = State::start(&mut self.command);
                }
                bail!(reason)
            }
            Ok(Answer::Opened(_)) => bail!("it started twice"),
            Err(silence) => {
                self.state = State::start(&mut self.command);
                return Err(anyhow!("it {silence}"));
            }
        }
        Ok(())
    }

    fn open(&mut self) -> Result<(&mut Process<Answer>, &str), &str> {
        self.state = match std::mem::replace(&mut self.state, State::Missing(String::new())) {
            State::Starting(mut process) => match process.receive(STARTING, self.deadline) {
                Ok(Answer::Opened(name)) => State::Open(process, name),
                Ok(Answer::Failed(reason)) => State::Missing(reason),
                Ok(Answer::Timed { .. }) => State::Missing("it answered before it was asked".into()),
                Err(silence) => State::Missing(format!("Python {silence}")),
            },
            settled => settled,
        };
        match &mut self.state {
            State::Open(process, name) => Ok((process, name)),
            State::Missing(reason) => Err(reason),
            State::Starting(_) => unreachable!("it has just been waited for"),
        }
    }
}

impl State {
    fn start(command: &mut Command) -> Self {
        Process::start(command).map_or_else(|error| Self::Missing(format!("{error:#}")), Self::Starting)
    }
}
