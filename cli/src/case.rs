//! One conformance case: a call, and the result or the refusal that it must give.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use wgpu_pooling::{Job, Output, Pool, Pooler, Quantization, Saved, TensorInfo};

use crate::array::{Array, Tolerance, compare, compare_indices};

/// The lines of a case file that aren't blank, each with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

#[derive(Deserialize)]
pub struct Case {
    name: String,
    call: Call,
    /// Unparsed, because a case may expect it to be refused.
    op: Box<RawValue>,
    input: Encoded,
    weights: Option<Encoded>,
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
    pub fn parse(line: &str) -> Result<Self> {
        serde_json::from_str(line).context("the line is not a case")
    }

    /// The job that the call makes, unless it is refused or the case is malformed.
    pub fn job(&self) -> Option<Job> {
        let (op, input) = (Pool::from_json(self.op.get()).ok()?, self.input.info().ok()?);
        let input =
            self.weights.iter().try_fold(input, |input, it| input.with_weights(&it.info().ok()?).ok())?;
        match self.call {
            Call::Pool => Job::forward(&op, &input),
            Call::Backward => Job::backward(&op, &input, &self.gradient.as_ref()?.info().ok()?),
            Call::Unpool => Job::unpool(&op, &input, &self.output.as_ref()?.shape),
        }
        .ok()
    }

    /// Fails with the case's name and what is wrong.
    pub fn check(&self, pooler: &Pooler) -> Result<()> {
        self.compare(pooler).with_context(|| self.name.clone())
    }

    fn compare(&self, pooler: &Pooler) -> Result<()> {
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
        let weights = self.weights.as_ref().map(Encoded::array).transpose().context("its weights")?;
        let weights = weights.as_ref().map(Array::view).transpose()?;
        let input = weights.into_iter().fold(input, |input, weights| input?.with_weights(weights));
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

    fn info(&self) -> Result<TensorInfo> {
        let info = TensorInfo::new(self.dtype.parse()?, self.shape.clone());
        Ok(self.quantization.into_iter().fold(info, TensorInfo::with_quantization))
    }

    fn array(&self) -> Result<Array> {
        let info = self.info()?;
        Ok(Array { bytes: self.bytes(info.dtype().size())?, info })
    }

    fn indices(&self) -> Result<Vec<u32>> {
        ensure!(self.dtype == "u32", "they are {}, not u32", self.dtype);
        Ok(bytemuck::pod_collect_to_vec(&self.bytes(4)?))
    }
}
