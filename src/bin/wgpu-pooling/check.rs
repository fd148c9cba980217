//! `check`: runs files of conformance cases.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde::Deserialize;
use serde_json::value::RawValue;
use wgpu_pooling::{GpuPooler, Output, Pool, Pooler, Quantization, Saved, TensorInfo, wgpu};

use crate::array::{Array, Tolerance, compare, compare_indices};
use crate::files::read_text;
use crate::options::BackendFlag;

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
        let pooler = if self.downlevel { downlevel() } else { self.backend.open() };
        let (mut passed, mut failed) = (0, 0);
        for (path, text) in self.files.iter().zip(&texts) {
            for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
                let Ok(pooler) = &pooler else {
                    failed += 1;
                    continue;
                };
                let case = serde_json::from_str::<Case>(line).context("the line is not a case");
                match case.and_then(|case| case.check(pooler).context(case.name)) {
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
            eprintln!("error: {problem}");
        }
        writeln!(stdout(), "{passed} passed, {failed} failed")?;
        ensure!(failed == 0 && passed > 0, crate::AlreadyReported);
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
    eprintln!("device: {}, at downlevel limits", pooler.device_name());
    Ok(pooler)
}

#[derive(Deserialize)]
struct Case {
    name: String,
    call: Call,
    /// Unparsed, because a case may expect it to be refused.
    op: Box<RawValue>,
    input: Encoded,
    gradient: Option<Encoded>,
    indices: Option<Encoded>,
    output: Option<Encoded>,
    #[serde(default)]
    tolerance: Tolerance,
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Call {
    Pool,
    Backward,
    Unpool,
}

#[derive(Deserialize)]
struct Encoded {
    dtype: String,
    shape: Vec<usize>,
    data: String,
    quantization: Option<Quantization>,
}

impl Case {
    fn check(&self, pooler: &Pooler) -> Result<()> {
        let input = self.input.array().context("its input")?;
        let indices = self.indices.as_ref().map(Encoded::indices).transpose().context("its indices")?;
        let result = self.call(pooler, &input, indices.as_deref())?;
        if let Some(expected) = &self.error {
            let Err(error) = result else { bail!("it ran, but should be refused with \"{expected}\"") };
            ensure!(
                error.to_string().to_lowercase().contains(&expected.to_lowercase()),
                "\"{error}\" doesn't mention \"{expected}\""
            );
            return Ok(());
        }

        let Output { values, indices: found, .. } = result?;
        let want = self
            .output
            .as_ref()
            .context("it has neither an output nor an error")?
            .array()
            .context("its output")?;
        let describe = |info: &TensorInfo| format!("{} {:?}", info.dtype(), info.shape());
        let (got, wanted) = (describe(values.info()), describe(&want.info));
        ensure!(got == wanted, "the output is {got}, not {wanted}");
        let quantization = values.info().quantization().unwrap_or_default();
        ensure!(
            want.info.quantization().is_none_or(|wanted| wanted == quantization),
            "the output has {quantization:?}"
        );
        compare(values.as_bytes(), &want.bytes, &want.info, self.tolerance)?;
        compare_indices(
            found.as_deref(),
            indices.as_deref().filter(|_| self.call == Call::Pool),
            values.shape(),
        )
    }

    /// The outer error is a fault of the case, and the inner one a refusal by the library.
    fn call(
        &self,
        pooler: &Pooler,
        input: &Array,
        indices: Option<&[u32]>,
    ) -> Result<wgpu_pooling::Result<Output>> {
        let op = Pool::from_json(self.op.get());
        let input = wgpu_pooling::TensorView::from_bytes(&input.bytes, input.info.clone());
        let both = op.and_then(|op| Ok((op, input?)));
        Ok(match self.call {
            Call::Pool => both.and_then(|(op, input)| pooler.run_blocking(&op, input)),
            Call::Backward => {
                let gradient =
                    self.gradient.as_ref().context("it has no gradient")?.array().context("its gradient")?;
                let gradient = gradient.view()?;
                both.and_then(|(op, input)| pooler.backward_blocking(&op, gradient, Saved::input(input)))
            }
            Call::Unpool => {
                let shape = &self.output.as_ref().context("it has no output to take the shape from")?.shape;
                let indices = indices.context("it has no indices")?;
                both.and_then(|(op, values)| pooler.unpool_blocking(&op, values, indices, shape))
            }
        })
    }
}

impl Encoded {
    fn bytes(&self, element_size: usize) -> Result<Vec<u8>> {
        let bytes = BASE64_STANDARD.decode(&self.data).context("the data is not base64")?;
        let needed = self.shape.iter().fold(element_size, |bytes, &size| bytes.saturating_mul(size));
        ensure!(
            bytes.len() == needed,
            "shape {:?} needs {needed} bytes, and the data has {}",
            self.shape,
            bytes.len()
        );
        Ok(bytes)
    }

    fn array(&self) -> Result<Array> {
        let info = TensorInfo::new(self.dtype.parse()?, self.shape.clone());
        let bytes = self.bytes(info.dtype().size())?;
        Ok(Array { info: self.quantization.into_iter().fold(info, TensorInfo::with_quantization), bytes })
    }

    fn indices(&self) -> Result<Vec<u32>> {
        ensure!(self.dtype == "u32", "they are {}, not u32", self.dtype);
        Ok(bytemuck::pod_collect_to_vec(&self.bytes(4)?))
    }
}
