//! Backward for sums, means and norms.
//!
//! An element's gradient is its own slope times the sum of a weight from each of its windows. So there
//! are up to three steps: weighing the gradients, adding up the weights, and multiplying by the slopes.

use super::gather::Gather;
use super::terms::{Slopes, Weights};
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::forward;
use crate::cpu::windows::Windows;
use crate::geometry::{Axis, Pooling};
use crate::tensor::zeroed;
use crate::{DType, Divisor, Job, Padding, PerAxis, Pool, Reduce, Result, TensorInfo};

struct Shares {
    /// The first step, and room for its weights.
    weights: Option<(Weights, Vec<u8>)>,
    adder: Box<dyn Engine>,
    /// The last step, and room for the sums before it.
    slopes: Option<(Slopes, Vec<u8>)>,
}

pub fn engine(job: &Pooling) -> Result<Box<dyn Engine>> {
    let job = &as_one_line(job).unwrap_or_else(|| job.clone());
    let (windows, reads_input) =
        (Windows::of(job), job.ignores_nan() || job.op.reduce.norm_power().is_some());
    let (divisor, can_mirror) = (windows.one_divisor(), mirrored(job, &job.pooled, &job.output, 1).is_some());
    let weighs = reads_input || (divisor.is_none() && can_mirror);
    let (mut adding, mut weights, mut slopes) = (job.clone(), None, None);
    if weighs {
        adding.op = Pool { reduce: Reduce::Sum, divisor: None, ..adding.op };
        adding.pooled =
            TensorInfo::new(if reads_input { DType::F64 } else { job.real_type() }, job.pooled.shape());
        weights = Some((Weights::new(job, &adding)?, zeroed(adding.pooled.buffer_size())?));
    }
    if reads_input {
        adding.output = TensorInfo::new(DType::F64, job.output.shape());
        slopes = Some((Slopes::new(job, &adding)?, zeroed(adding.output.buffer_size())?));
    }
    let divisor = if weighs { Some(1) } else { divisor };
    let adder = match divisor.and_then(|divisor| mirrored(job, &adding.pooled, &adding.output, divisor)) {
        Some(forward) => forward::engine(&forward)?,
        None => Box::new(Gather::new(&adding)?),
    };
    Ok(Box::new(Shares { weights, adder, slopes }))
}

/// Whole planes that follow on from each other are windows of one long line.
fn as_one_line(job: &Pooling) -> Option<Pooling> {
    let is_whole = job.axes.iter().all(|axis| *axis == Axis::adaptive(axis.size, 1));
    let is_dense = [&job.unpooled, &job.pooled, &job.output].iter().all(|info| info.is_one_run());
    let line = |info: &TensorInfo| {
        TensorInfo::new(info.dtype(), [1, 1, info.element_count() as usize]).with_offset(info.offset())
    };
    let taps =
        u32::try_from(job.most_taps()).ok().filter(|_| is_whole && is_dense && !job.channels_last())?;
    let op = Pool { divisor: job.op.divisor, ..Pool::new(job.op.reduce, taps).nan(job.op.nan) };
    Job::backward(&op, &line(&job.unpooled), &line(&job.pooled))
        .ok()?
        .with_output(&line(&job.output))
        .ok()
        .map(Job::into_pooling)
}

/// At a stride of 1, the windows that an element is in are a window of the gradient. This is the forward job over those.
fn mirrored(job: &Pooling, gradient: &TensorInfo, output: &TensorInfo, divisor: u32) -> Option<Pooling> {
    let axes = job.axes[..gradient.shape().len() - 2].iter().rev();
    if axes.clone().any(|axis| axis.stride != 1 || axis.adaptive) {
        return None;
    }
    let padding = axes.clone().map(|axis| {
        Some([
            (axis.extent() - 1).checked_sub(axis.before)?,
            (axis.size + axis.before).checked_sub(axis.outputs)?,
        ])
    });
    let op = Pool::avg(axes.clone().map(|axis| axis.taps).collect::<Vec<_>>())
        .stride(1)
        .dilation(axes.map(|axis| axis.dilation).collect::<Vec<_>>())
        .padding(Padding::Explicit(PerAxis::Each(padding.collect::<Option<_>>()?)))
        .divisor(Divisor::Fixed(divisor))
        .layout(job.layout);
    let forward = Job::forward(&op, gradient).ok()?.into_pooling().giving(op, output.dtype());
    Job::from(forward).with_output(output).ok().map(Job::into_pooling)
}

impl Engine for Shares {
    fn name(&self) -> String {
        let (weights, slopes) =
            (self.weights.as_ref().map(|_| "weights".into()), self.slopes.as_ref().map(|_| "slopes".into()));
        [weights, Some(self.adder.name()), slopes].into_iter().flatten().collect::<Vec<String>>().join("+")
    }

    fn run(&mut self, Buffers { input, mut gradient, mut output, .. }: Buffers<'_>) {
        if let Some((weights, room)) = &mut self.weights {
            weights.run(input, gradient, room);
            gradient = room;
        }
        let sums = self.slopes.as_mut().map_or(output.as_deref_mut(), |(_, sums)| Some(sums));
        self.adder.run(Buffers { input: gradient, output: sums, ..Buffers::default() });
        if let Some((slopes, sums)) = &self.slopes {
            slopes.run(input, sums, output);
        }
    }
}
