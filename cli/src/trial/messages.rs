//! What the trial and its workers tell each other, as one JSON value a line.
//!
//! A worker opens the device and says so. Then, for each task that it is sent, it answers with
//! [`Event`]s, the last of which is `Passed` or `Failed`. After `Planned` and `Ready` it waits for a
//! `bool`, and drops the task if that is false.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wgpu_pooling::{DType, Layout};
use wgpu_pooling_benches::Workload;

use crate::bench::workload::Instance;

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    /// What a failure is reported as.
    pub label: String,
    pub work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    /// Check this line of a case file.
    Case(String),
    /// Check a problem against the CPU, with the family of this name forced on a device of this width.
    Forced { problem: Problem, family: String, width: u32 },
    /// Check and time a problem, with its batch repeated until the input has `least_bytes`.
    Row { problem: Problem, least_bytes: u64 },
    /// Check and time a problem as it is, and also with one thread to each output.
    Item(Problem),
    /// Find the size at which a host call beats the CPU.
    Calls,
}

/// A workload in one layout and type, which go by their names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Problem {
    pub workload: Workload,
    pub layout: String,
    pub dtype: String,
}

impl Problem {
    pub fn new(workload: Workload, layout: Layout, dtype: DType) -> Self {
        Self { workload, layout: layout.to_string(), dtype: dtype.to_string() }
    }

    pub fn instance(&self, least_bytes: u64) -> Result<Instance> {
        Instance::new(&self.workload, self.layout.parse()?, self.dtype.parse()?, least_bytes)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Opened(Adapter),
    /// The task needs these kernels, which the worker will compile in this order.
    Planned(Vec<Kernel>),
    /// The next of those kernels has been compiled.
    Compiled {
        ms: f64,
    },
    /// A row's data has been made. The worker now waits for its turn to have the GPU to itself.
    Ready(Saved),
    /// A line for the report.
    Noted(String),
    Passed(Option<Row>),
    Failed {
        reason: String,
        /// Whether the device failed, so that the worker is of no more use.
        device: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Adapter {
    pub name: String,
    pub is_software: bool,
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub wgsl: String,
}

impl Kernel {
    /// Its name, made unique by a hash of its text.
    pub fn id(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        format!("{}-{:016x}", self.name, hasher.finish())
    }
}

/// Files with the raw elements of one batch of a row's input and of its right answer, for PyTorch.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub input: PathBuf,
    pub output: PathBuf,
    /// How many times the batch is repeated when it is timed.
    pub repeats: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub layout: String,
    pub dtype: String,
    pub kernel: String,
    pub ms: f64,
    pub copy_ms: f64,
    /// Only a row of the `one-item` stage has this.
    pub naive_ms: Option<f64>,
    pub bytes: u64,
    /// Whether the window is global, or at most 5 taps long on every axis.
    pub small_or_global: bool,
    pub pytorch_ms: Option<f64>,
    /// Whether PyTorch has no kernel for the type, so that its time includes converting.
    pub pytorch_converts: bool,
}
