//! `check`: runs files of conformance cases.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling::{GpuPooler, Pooler, wgpu};

use crate::backend::BackendFlag;
use crate::case::{self, Case};
use crate::files::read_text;
use crate::messages::say;

/// Run files of conformance cases, one JSON object a line.
#[derive(Args)]
pub struct Check {
    /// The files of cases.
    #[arg(required = true, value_name = "CASES.jsonl")]
    files: Vec<PathBuf>,
    /// Run on a GPU device that is held to the limits of the lower tier of hardware.
    #[arg(long, conflicts_with = "backend")]
    downlevel: bool,
    #[command(flatten)]
    backend: BackendFlag,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let texts = self.files.iter().map(|path| read_text(path)).collect::<Result<Vec<_>>>()?;
        // With no device every case is one that can't be run, and the count still ends the output.
        let pooler = if self.downlevel { downlevel() } else { self.backend.best() };
        let (mut passed, mut failed) = (0, 0);
        for (path, text) in self.files.iter().zip(&texts) {
            for (number, line) in case::lines(text) {
                let Ok(pooler) = &pooler else {
                    failed += 1;
                    continue;
                };
                match Case::parse(line).and_then(|case| case.check(pooler)) {
                    Ok(()) => passed += 1,
                    Err(error) => {
                        failed += 1;
                        writeln!(stdout(), "FAIL {}:{number}: {error:#}", path.display())?;
                    }
                }
            }
        }
        let problem = pooler.err().map(|error| format!("{error:#}"));
        if let Some(problem) =
            problem.or((passed + failed == 0).then(|| "there are no cases in these files".into()))
        {
            say!("error: {problem}");
        }
        writeln!(stdout(), "{passed} passed, {failed} failed")?;
        ensure!(failed == 0 && passed > 0, crate::messages::AlreadyReported);
        Ok(())
    }
}

fn downlevel() -> Result<Pooler> {
    let chosen = GpuPooler::new_blocking()?.device().adapter_info();
    let adapter = crate::devices::adapters().into_iter().find(|adapter| adapter.get_info() == chosen);
    let adapter = adapter.with_context(|| format!("the adapter {} has gone", chosen.name))?;
    let descriptor =
        wgpu::DeviceDescriptor { required_limits: wgpu::Limits::downlevel_defaults(), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let pooler = Pooler::from(GpuPooler::with_device(&device, &queue));
    say!("device: {}, at downlevel limits", pooler.device_name());
    Ok(pooler)
}
