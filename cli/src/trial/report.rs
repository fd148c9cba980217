//! What the trial has found. Each line is printed and written as it comes, so none is lost if the
//! machine is taken away.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::messages::{Adapter, Kernel, Row, Task};
use super::tasks::Stage;
use super::verdicts::{self, Tally};

pub struct Report {
    folder: PathBuf,
    adapter: Adapter,
    text_file: File,
    rows_file: File,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    tallies: [Tally; Stage::ALL.len()],
    began: Option<Instant>,
    rows: [Vec<Row>; Stage::ALL.len()],
    pytorch: Option<String>,
    /// The longest that each kernel took, which is the time when no cache had it.
    compile_ms: HashMap<String, f64>,
    broken: BTreeSet<String>,
}

impl Report {
    pub fn create(folder: &Path, adapter: Adapter) -> Result<Self> {
        let create = |name: &str| {
            let file = fs::create_dir_all(folder).and_then(|()| File::create(folder.join(name)));
            file.with_context(|| format!("cannot write {}", folder.join(name).display()))
        };
        let (text_file, rows_file) = (create("report.txt")?, create("rows.jsonl")?);
        let report =
            Self { folder: folder.into(), adapter, text_file, rows_file, findings: Mutex::default() };
        report.note(&format!("device: {}", report.adapter.name))?;
        Ok(report)
    }

    pub fn note(&self, line: &str) -> Result<()> {
        let mut out = stdout().lock();
        writeln!(&self.text_file, "{line}")?;
        Ok(writeln!(out, "{line}")?)
    }

    /// For a stage that times it, `pytorch` is its version and device, or the reason why it is missing.
    pub fn begin(&self, stage: Stage, tasks: usize, pytorch: Option<Result<String, String>>) -> Result<()> {
        let mut findings = self.findings();
        (findings.tallies[stage as usize].tasks, findings.began) = (tasks, Some(Instant::now()));
        self.note(&format!("\n== {}: {tasks} to run", stage.name()))?;
        if let Some(pytorch) = pytorch {
            let line = pytorch
                .map_or_else(|why| format!("PyTorch is not timed: {why}"), |name| format!("peer: {name}"));
            self.note(findings.pytorch.insert(line))?;
        }
        if matches!(stage, Stage::Bench | Stage::OneItem | Stage::Medians) {
            self.note(
                "workload               layout type        ms  of copy  naive ms  PyTorch ms  times as fast",
            )?;
        }
        Ok(())
    }

    pub fn pass(&self, stage: Stage, row: Option<Row>) -> Result<()> {
        let mut findings = self.findings();
        findings.tallies[stage as usize].passed += 1;
        let Some(row) = row else { return Ok(()) };
        let Row { name, layout, dtype, ms, copy_ms, .. } = &row;
        let mut line = format!("{name:<22} {layout:<6} {dtype:<4} {ms:>9.4} {:>7.0}%", 100.0 * copy_ms / ms);
        line += &format!(" {:>9}", row.naive_ms.map_or("-".into(), |ms| format!("{ms:.4}")));
        if let Some(theirs) = row.pytorch_ms {
            let converts = if row.pytorch_converts { "  (it converts)" } else { "" };
            line += &format!(" {theirs:>11.4} {:>14.2}{converts}", theirs / ms);
        }
        self.note(&line)?;
        writeln!(&self.rows_file, "{}", serde_json::to_string(&row)?)?;
        findings.rows[stage as usize].push(row);
        Ok(())
    }

    pub fn fail(&self, stage: Stage, task: &Task, reason: &str) -> Result<()> {
        self.findings().tallies[stage as usize].failed += 1;
        self.note(&format!("FAIL {}: {reason}", task.label))
    }

    pub fn end(&self, stage: Stage) -> Result<()> {
        let findings = self.findings();
        let seconds = findings.began.map_or(0, |began| began.elapsed().as_secs());
        self.note(&format!("{}, in {seconds} s", findings.tallies[stage as usize]))
    }

    pub fn compiled(&self, kernel: &Kernel, ms: f64) {
        let mut findings = self.findings();
        let longest = findings.compile_ms.entry(kernel.id()).or_default();
        *longest = longest.max(ms);
    }

    /// Notes that the driver can't compile `kernel`, so that it isn't tried again.
    pub fn mark_broken(&self, kernel: &Kernel) {
        self.findings().broken.insert(kernel.id());
    }

    pub fn is_broken(&self, kernel: &Kernel) -> bool {
        self.findings().broken.contains(&kernel.id())
    }

    /// Writes the kernel's WGSL, and says where.
    pub fn save(&self, kernel: &Kernel) -> Result<String> {
        let path = self.folder.join(format!("{}.wgsl", kernel.id()));
        fs::write(&path, &kernel.wgsl).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path.display().to_string())
    }

    /// Writes the verdicts, and says whether every task ran and passed.
    pub fn finish(&self, elapsed: Duration) -> Result<bool> {
        let Findings { tallies, rows, pytorch, compile_ms, broken, .. } = &*self.findings();
        let mut lines = vec![format!("\n== verdicts, after {} s", elapsed.as_secs())];
        lines.push(format!("device: {}", self.adapter.name));
        lines.extend(pytorch.clone());
        if let Some((id, ms)) = compile_ms.iter().max_by(|a, b| a.1.total_cmp(b.1)) {
            lines.push(format!("kernels compiled: {}, the slowest in {ms:.0} ms ({id})", compile_ms.len()));
        }
        lines.extend(broken.iter().map(|id| format!("doesn't compile: {id}.wgsl")));
        if self.adapter.is_software {
            lines.push(
                "This is a software driver, so the speed targets, which are for GPUs, aren't judged.".into(),
            );
        }
        lines.extend(verdicts::all(tallies, rows, self.adapter.is_software).iter().map(ToString::to_string));
        self.note(&lines.join("\n"))?;
        Ok(tallies.iter().all(|tally| tally.passed == tally.tasks))
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().expect("no thread panics while it reports")
    }
}
