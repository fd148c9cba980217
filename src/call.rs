//! A job with its data in host memory, and what comes back.

use crate::tensor::zeroed;
use crate::{Element, Error, Job, Peaks, Pool, Result, Slot, Tensor, TensorInfo, TensorView};

/// The result of pooling, of a backward pass or of unpooling.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The pooled values, the input's gradient or the unpooled tensor.
    pub values: Tensor,
    /// One index for each value, when pooling with [`Pool::indices`].
    pub indices: Option<Vec<u32>>,
}

impl Output {
    pub(crate) fn zeroed(job: &Job) -> Result<Self> {
        let indices = job.kind.gives_indices().then(|| zeroed(job.output().element_count())).transpose()?;
        Ok(Self { values: Tensor::zeroed(job.output())?, indices })
    }

    pub(crate) fn as_mut(&mut self) -> OutputMut<'_> {
        OutputMut { values: self.values.bytes_mut(), indices: self.indices.as_deref_mut() }
    }
}

/// Where a back end writes a call's dense result. Each slice has exactly the result's length.
pub(crate) struct OutputMut<'a> {
    pub values: &'a mut [u8],
    pub indices: Option<&'a mut [u32]>,
}

impl<'a> OutputMut<'a> {
    /// The caller's own slices, if they suit `job`.
    pub fn checked<T: Element>(
        job: &Job,
        values: &'a mut [T],
        indices: Option<&'a mut [u32]>,
    ) -> Result<Self> {
        let info = job.output();
        if T::DTYPE != info.dtype() {
            let reason = format!("it is {}, but the job's is {}", T::DTYPE, info.dtype());
            return Err(Error::binding(Slot::Output, reason));
        }
        if indices.is_some() != job.kind.gives_indices() {
            let reason = match indices {
                Some(_) => "the descriptor gives none",
                None => "the descriptor gives them, so they need a slice",
            };
            return Err(Error::binding(Slot::Indices, reason));
        }
        let (shape, count) = (info.shape(), info.element_count());
        let lengths =
            [(Slot::Output, Some(values.len())), (Slot::Indices, indices.as_ref().map(|it| it.len()))];
        for (slot, length) in lengths {
            if let Some(length) = length.filter(|&length| length as u64 != count) {
                let reason =
                    format!("the pooled shape {shape:?} has {count} elements, and its slice has {length}");
                return Err(Error::binding(slot, reason));
            }
        }
        Ok(Self { values: bytemuck::cast_slice_mut(values), indices })
    }
}

/// What a backward pass knows of its forward pass.
///
/// `avg` and `sum` need only the input's description. `max` and `min` need the input or the
/// indices. The norms need the input, and so do all of them under [`Nan::Ignore`](crate::Nan::Ignore).
#[derive(Clone, Debug)]
pub struct Saved<'a> {
    info: TensorInfo,
    input: Option<TensorView<'a>>,
    indices: Option<&'a [u32]>,
}

impl<'a> Saved<'a> {
    /// The forward input itself.
    pub fn input(input: impl Into<TensorView<'a>>) -> Self {
        let input = input.into();
        Self { info: input.trimmed().0, input: Some(input), indices: None }
    }

    /// Just the forward input's type and shape.
    pub fn info(input: &TensorInfo) -> Self {
        Self { info: input.clone(), input: None, indices: None }
    }

    /// Adds the indices that the forward pass gave, so that they aren't found again.
    #[must_use]
    pub fn with_indices(self, indices: &'a [u32]) -> Self {
        Self { indices: Some(indices), ..self }
    }
}

/// Who waits for a native device, which only makes progress while someone polls it.
#[derive(Clone, Copy)]
pub enum Wait {
    /// The calling thread.
    #[cfg(not(target_family = "wasm"))]
    Blocking,
    /// A thread of its own, so that the caller's executor keeps running.
    Async,
}

/// What every back end runs: a valid job, and the bytes of each slot that it reads.
pub(crate) struct Call<'a, J = Job> {
    pub job: J,
    pub data: Vec<(Slot, &'a [u8])>,
}

impl<'a> Call<'a> {
    pub fn forward(op: &Pool, input: &'a TensorView<'_>) -> Result<Self> {
        Self::chain(std::slice::from_ref(op), input)
    }

    pub fn chain(ops: &[Pool], input: &'a TensorView<'_>) -> Result<Self> {
        Ok(Self::reading(Job::chain(ops, &input.trimmed().0)?, input))
    }

    pub fn peaks(peaks: &Peaks, input: &'a TensorView<'_>) -> Result<Self> {
        Ok(Self::reading(Job::searching(peaks, &input.trimmed().0, true)?, input))
    }

    /// A forward job or a search that has been made already. Its quantisation holds, whatever the view's.
    pub fn of(job: Job, input: &'a TensorView<'_>) -> Result<Self> {
        Ok(Self::reading(job.with_input(&input.trimmed().0)?, input))
    }

    fn reading(job: Job, input: &'a TensorView<'_>) -> Self {
        let mut data = vec![(Slot::Input, input.trimmed().1)];
        data.extend(input.trimmed_weights().map(|bytes| (Slot::Weights, bytes)));
        Self { job, data }
    }

    pub fn backward(op: &Pool, gradient: &'a TensorView<'_>, saved: &'a Saved<'_>) -> Result<Self> {
        let (info, bytes) = gradient.trimmed();
        let mut job = Job::backward(op, &saved.info, &info)?;
        let mut data = vec![(Slot::Gradient, bytes)];
        if let Some(indices) = saved.indices {
            job = job.with_saved_indices()?;
            data.push(index_data(&job, indices)?);
        }
        if let Some(pooling) = job.kind.pooling().filter(|pooling| pooling.tensor(Slot::Input).is_some()) {
            let reason = match pooling.ignores_nan() {
                true => "backward with nan \"ignore\" needs the forward input".into(),
                false if op.reduce.selects() => {
                    format!("backward for {} needs the forward input or its indices", op.reduce)
                }
                false => format!("backward for {} needs the forward input", op.reduce),
            };
            let input = saved.input.as_ref().ok_or_else(|| Error::tensor("input", reason))?;
            data.push((Slot::Input, input.trimmed().1));
        }
        Ok(Self { job, data })
    }

    pub fn unpool(
        op: &Pool,
        values: &'a TensorView<'_>,
        indices: &'a [u32],
        shape: &[usize],
    ) -> Result<Self> {
        let (info, bytes) = values.trimmed();
        let job = Job::unpool(op, &info, shape)?;
        let data = vec![(Slot::Input, bytes), index_data(&job, indices)?];
        Ok(Self { job, data })
    }

    /// The same data, with what the job holds for a back end.
    pub fn running<J>(&self, job: J) -> Call<'a, J> {
        Call { job, data: self.data.clone() }
    }
}

impl<'a, J> Call<'a, J> {
    pub fn bytes(&self, slot: Slot) -> Option<&'a [u8]> {
        self.data.iter().find(|(given, _)| *given == slot).map(|(_, bytes)| *bytes)
    }
}

fn index_data<'a>(job: &Job, indices: &'a [u32]) -> Result<(Slot, &'a [u8])> {
    let (shape, count) = (job.pooled_shape(), job.pooled_shape().iter().product::<usize>());
    if indices.len() != count {
        let reason =
            format!("there are {}, but the pooled shape {shape:?} has {count} elements", indices.len());
        return Err(Error::tensor("indices", reason));
    }
    Ok((Slot::Indices, bytemuck::cast_slice(indices)))
}
