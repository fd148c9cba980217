//! A child process that exchanges lines of JSON, and that may crash or hang at any moment.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

/// How long a process gets to start, which may mean loading a driver or importing PyTorch.
pub const STARTING: Duration = Duration::from_secs(90);
/// How long a process gets to end once it has closed its output or been killed. One that is stuck
/// inside the kernel's driver may never do so.
const ENDING: Duration = Duration::from_secs(1);
const LOG: &str = "stderr";

pub struct Process<Message> {
    child: Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    /// Its working folder for temporary files, which is removed however it ends.
    folder: TempDir,
}

/// Why no message came.
#[derive(Debug, thiserror::Error)]
pub enum Silence {
    #[error("crashed ({0})")]
    Crashed(String),
    #[error("stalled for {} s", .0.as_secs())]
    Stalled(Duration),
    #[error("ran out of the time budget")]
    OutOfTime,
}

/// The variable that names a child's folder for temporary files.
pub const FOLDER_VARIABLE: &str = "WGPU_POOLING_TRIAL_FOLDER";

impl<Message: DeserializeOwned + Send + 'static> Process<Message> {
    pub fn start(command: &mut Command) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let log = std::fs::File::create(folder.path().join(LOG))?;
        command.env(FOLDER_VARIABLE, folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            // Drivers print to standard output too, so lines that aren't messages are passed over.
            let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            let mut messages = lines.filter_map(|line| serde_json::from_slice(&line).ok());
            messages.all(|message| sender.send(message).is_ok())
        });
        Ok(Self { child, input, messages, folder })
    }

    /// If the process has ended, the next [`receive`](Self::receive) says so.
    pub fn send(&mut self, message: &impl Serialize) {
        let line = serde_json::to_string(message).expect("messages are plain data");
        let _ = writeln!(self.input, "{line}");
    }

    /// Waits for the next message for as long as `patience`, but not past `deadline`.
    pub fn receive(&mut self, patience: Duration, deadline: Instant) -> Result<Message, Silence> {
        let left = deadline.saturating_duration_since(Instant::now());
        self.messages.recv_timeout(patience.min(left)).map_err(|error| match error {
            RecvTimeoutError::Timeout if left < patience => Silence::OutOfTime,
            RecvTimeoutError::Timeout => Silence::Stalled(patience),
            RecvTimeoutError::Disconnected => Silence::Crashed(self.last_words()),
        })
    }

    /// How the process ended, and the last things that it wrote to standard error.
    fn last_words(&mut self) -> String {
        let status = self.ended().unwrap_or_else(|| "it closed its output".into());
        let log = std::fs::read(self.folder.path().join(LOG)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        [&[status.as_str()], &lines[lines.len().saturating_sub(3)..]].concat().join("; ")
    }
}

impl<Message> Process<Message> {
    fn ended(&mut self) -> Option<String> {
        let start = Instant::now();
        while start.elapsed() < ENDING {
            if let Some(status) = self.child.try_wait().ok()? {
                return Some(status.to_string());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        None
    }
}

impl<Message> Drop for Process<Message> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.ended();
    }
}
