//! An operation together with the tensors that it is applied to.

use super::{Axis, Search, Textures, WindowSide, axis_places, normalize, rules};
use crate::names::named_enum;
use crate::{DType, Divisor, Error, Indices, Pool, Reduce, Result, TensorInfo};

named_enum! {
    /// The part that a buffer or a texture plays in a [`Job`].
    pub enum Slot for descriptor "slot" {
        /// The tensor to pool or the values to unpool. Going backward, the forward input.
        Input = "input",
        /// Going backward, the gradient of the pooled output.
        Gradient = "gradient",
        /// Dense `u32` indices in the pooled shape: written going forward, read going back.
        Indices = "indices",
        /// The result.
        Output = "output",
        /// Working memory between passes.
        Scratch = "scratch",
    }
}

/// Which way a [`Job`] goes through its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Direction {
    /// It pools a tensor or a texture.
    Forward,
    /// It turns the gradient of the pooled output into the gradient of the input.
    #[non_exhaustive]
    Backward {
        /// Whether it reads the indices that the forward pass wrote.
        saved_indices: bool,
    },
    /// It writes pooled values back at their indices.
    Unpool,
    /// It lists the best of the elements that win their own windows.
    Peaks,
}

/// An operation, its direction and its tensors' descriptions, known to be valid.
///
/// Making one needs no device. It tells the output's shape or the reason why the call is
/// invalid, and it is what a device prepares.
///
/// ```
/// use wgpu_pooling::{DType, Job, Pool, TensorInfo};
///
/// let input = TensorInfo::new(DType::F16, [1, 3, 4, 4]);
/// assert_eq!(Job::forward(&Pool::avg(2), &input)?.output().shape(), [1, 3, 2, 2]);
///
/// let error = Job::forward(&Pool::avg(5), &input).unwrap_err();
/// assert_eq!(error.to_string(), "invalid window: window 5 is larger than the height 4, with no padding");
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub(crate) op: Pool,
    pub(crate) direction: Direction,
    pub(crate) axes: [Axis; 3],
    /// The tensor on the side before pooling, as the forward pass reads it.
    pub(crate) unpooled: TensorInfo,
    /// The tensor on the side after pooling, as backward and unpool read it.
    pub(crate) pooled: TensorInfo,
    /// The indices, described as `f32`, which has their size.
    pub(crate) indices: TensorInfo,
    pub(crate) output: TensorInfo,
    /// Where `unpooled` begins in the tensor that this job is a part of, and that tensor's sizes.
    pub(crate) origin: [usize; 5],
    pub(crate) whole: [usize; 5],
    /// Where `axes` begin in that tensor. It is the origin, unless the job has a border.
    pub(crate) corner: [i64; 3],
    pub(crate) textures: Textures,
    pub(crate) search: Option<Search>,
}

impl Job {
    /// Pools `input`, which may be a strided view.
    pub fn forward(op: &Pool, input: &TensorInfo) -> Result<Self> {
        rules::check_options(op)?;
        let sizes = rules::spatial_sizes(input.shape(), op.layout)?;
        input.validate()?;
        rules::check_type(op, input.dtype())?;
        let (mut axes, mut corner) = (Axis::resolve(op, &sizes)?, [0; 3]);
        if op.border.is_some() {
            (corner, axes) = (axes.map(|axis| -i64::from(axis.before)), axes.map(Axis::filled));
        }
        if let Some(indices) = op.indices {
            rules::check_index_range(indices, &axes, input, op.layout)?;
        }

        let places = axis_places(op.layout, input.shape().len());
        let pooled_size =
            |(&size, place): (&usize, usize)| axes.get(place).map_or(size, |axis| axis.outputs as usize);
        let shape: Vec<_> = input.shape().iter().zip(places).map(pooled_size).collect();
        let pooled = match (op.output_type, op.output_quantization) {
            (Some(dtype), _) => TensorInfo::new(dtype, shape),
            (None, Some(quantization)) => {
                quantization.check(input.dtype(), |why| Error::descriptor("outputQuantization", why))?;
                input.dense(&shape).with_quantization(quantization)
            }
            (None, None) => input.dense(&shape),
        };
        if pooled.validate().is_err() {
            let reason = format!(
                "this window and padding give an output of shape {:?}, more than 2^56 elements",
                pooled.shape()
            );
            return Err(Error::descriptor("window", reason));
        }
        let (op, unpooled, output) = (op.clone(), input.clone(), pooled.clone());
        let (indices, whole) =
            (TensorInfo::new(DType::F32, pooled.shape()), normalize(input.shape(), op.layout, 1));
        Ok(Self {
            op,
            direction: Direction::Forward,
            axes,
            unpooled,
            pooled,
            indices,
            output,
            origin: [0; 5],
            whole,
            corner,
            textures: Textures::default(),
            search: None,
        })
    }

    /// Turns the `gradient` of the pooled output into the gradient of `input`, for floats and any
    /// reduction but `median` and `mode`.
    ///
    /// `max` and `min` find their winners again in the input, unless the job is
    /// [`with_saved_indices`](Self::with_saved_indices). `avg` and `sum` need only its shape, and
    /// the norms read it. Under [`Nan::Ignore`](crate::Nan::Ignore) all of them read it.
    pub fn backward(op: &Pool, input: &TensorInfo, gradient: &TensorInfo) -> Result<Self> {
        let forward = Self::forward(op, input)?;
        rules::check_backward(op, input)?;
        rules::check_matches("gradient", gradient, &forward.pooled)?;
        Ok(Self {
            direction: Direction::Backward { saved_indices: false },
            pooled: gradient.clone(),
            output: input.dense(input.shape()),
            ..forward
        })
    }

    /// Writes each of `values` at its index into zeros of `shape`, the shape that was pooled.
    pub fn unpool(op: &Pool, values: &TensorInfo, shape: &[usize]) -> Result<Self> {
        values.validate()?;
        let output = values.dense(shape);
        let forward = Self::forward(op, &output)?;
        rules::check_unpool(op)?;
        if forward.pooled.shape() != values.shape() {
            let (pooled, given) = (forward.pooled.shape(), values.shape());
            return Err(Error::tensor(
                "shape",
                format!("{shape:?} pools to {pooled:?}, but the values have shape {given:?}"),
            ));
        }
        Ok(Self { direction: Direction::Unpool, pooled: values.clone(), output, ..forward })
    }

    /// Makes a backward job read the indices that the forward pass wrote.
    pub fn with_saved_indices(self) -> Result<Self> {
        if !matches!(self.direction, Direction::Backward { .. }) {
            return Err(Error::descriptor("indices", "only a backward job takes saved indices"));
        }
        if self.op.indices.is_none() {
            let reason = "saved indices need a max or min that says how they are numbered, such as \"plane\"";
            return Err(Error::descriptor("indices", reason));
        }
        Ok(Self { direction: Direction::Backward { saved_indices: true }, ..self })
    }

    /// Writes the result into a strided view, such as a channel slice of a larger tensor.
    /// Nothing outside the view is changed. Indices stay dense.
    pub fn with_output(self, view: &TensorInfo) -> Result<Self> {
        if self.textures.output.is_some() {
            return Err(Error::tensor("output", "it is a texture, which has no strides"));
        }
        if self.search.is_some() {
            return Err(Error::tensor("output", "lists of peaks are always dense"));
        }
        rules::check_matches("output view", view, &self.output)?;
        if !view.is_ascending() {
            let (strides, shape) = (view.strides(), view.shape());
            let reason = format!(
                "the output's {strides:?} must keep the elements of shape {shape:?} apart and in order"
            );
            return Err(Error::tensor("strides", reason));
        }
        let output = self.output.with_strides(view.strides()).with_offset(view.offset());
        Ok(Self { output, ..self })
    }

    /// The operation.
    pub fn op(&self) -> &Pool {
        &self.op
    }

    /// Which way the job goes.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// The tensor to pool, the forward input of a backward job, or the values to unpool. For a job
    /// from a texture, it is the tensor that the shader reads the texels as.
    pub fn input(&self) -> &TensorInfo {
        match self.direction {
            Direction::Forward | Direction::Backward { .. } | Direction::Peaks => &self.unpooled,
            Direction::Unpool => &self.pooled,
        }
    }

    /// The gradient that a backward job reads.
    pub fn gradient(&self) -> Option<&TensorInfo> {
        matches!(self.direction, Direction::Backward { .. }).then_some(&self.pooled)
    }

    /// The result's type, shape and quantisation.
    pub fn output(&self) -> &TensorInfo {
        &self.output
    }

    /// How many bytes the buffer in `slot` needs, or `None` if the job has none there. The size
    /// of the scratch depends on the plan, so a prepared job tells that.
    pub fn buffer_size(&self, slot: Slot) -> Option<u64> {
        Some(self.buffer(slot)?.buffer_size())
    }

    /// The window of the pooled element at this spatial position: one side for each spatial axis,
    /// outermost first.
    pub fn window_at(&self, position: &[usize]) -> Result<Vec<WindowSide>> {
        let axes = self.axes[..self.pooled.shape().len() - 2].iter().rev();
        let outputs: Vec<_> = axes.map(|axis| axis.outputs as usize).collect();
        if position.len() != outputs.len() || position.iter().zip(&outputs).any(|(at, size)| at >= size) {
            let reason = format!("{position:?} is not inside the pooled spatial sizes {outputs:?}");
            return Err(Error::tensor("position", reason));
        }
        let stored = normalize(self.unpooled.shape(), self.op.layout, 1);
        let side = |(&output, along): (&usize, usize)| {
            let side = self.axes[along].window(output as u32);
            // A border is among the axis's elements, and is padding to the caller.
            let before = self.origin[along] as i64 - self.corner[along];
            let after = i64::from(self.axes[along].size) - before - stored[along] as i64;
            let padding = [side.padding[0] + before.max(0) as u32, side.padding[1] + after.max(0) as u32];
            WindowSide { start: side.start - before, padding, ..side }
        };
        Ok(position.iter().zip((0..position.len()).rev()).map(side).collect())
    }

    /// The tensor in `slot`, unless a texture stands for it.
    pub(crate) fn buffer(&self, slot: Slot) -> Option<&TensorInfo> {
        self.tensor(slot).filter(|_| self.texture(slot).is_none())
    }

    /// The tensor in `slot`.
    pub(crate) fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match (slot, self.direction) {
            (Slot::Output, _) => Some(&self.output),
            (Slot::Input, Direction::Forward | Direction::Peaks) => Some(&self.unpooled),
            (Slot::Indices, Direction::Forward) => self.op.indices.map(|_| &self.indices),
            (Slot::Input, Direction::Backward { .. }) => {
                let reads = self.ignores_nan() || self.reads_whole_windows_going_back();
                reads.then_some(&self.unpooled)
            }
            (Slot::Indices, Direction::Backward { saved_indices }) => saved_indices.then_some(&self.indices),
            (Slot::Gradient, Direction::Backward { .. }) | (Slot::Input, Direction::Unpool) => {
                Some(&self.pooled)
            }
            (Slot::Indices, Direction::Unpool) => Some(&self.indices),
            (Slot::Gradient | Slot::Scratch, _) | (Slot::Indices, Direction::Peaks) => None,
        }
    }

    pub(crate) fn writes(&self, slot: Slot) -> bool {
        match slot {
            Slot::Input | Slot::Gradient => false,
            Slot::Indices => self.direction == Direction::Forward,
            Slot::Output | Slot::Scratch => true,
        }
    }

    pub(crate) fn gives_indices(&self) -> bool {
        self.direction == Direction::Forward && self.op.indices.is_some()
    }

    /// The most taps that a window has inside the input.
    pub(crate) fn most_taps(&self) -> u64 {
        super::most_taps(&self.axes)
    }

    /// Whether the divisor is the number of taps that aren't missing.
    pub(crate) fn divides_by_tally(&self) -> bool {
        self.op.reduce.divides()
            && self.op.divisor.unwrap_or_default() == Divisor::Valid
            && self.missing().any()
    }

    /// Whether going back begins by pooling the input again, for its winners, norms or tallies.
    pub(crate) fn reads_whole_windows_going_back(&self) -> bool {
        let Direction::Backward { saved_indices } = self.direction else { return false };
        let reduce = self.op.reduce;
        self.divides_by_tally() || reduce.norm_power().is_some() || (reduce.selects() && !saved_indices)
    }

    /// The same windows of a forward job with another operation, and a dense output of `dtype`.
    pub(crate) fn giving(self, op: Pool, dtype: DType) -> Self {
        let pooled = TensorInfo::new(dtype, self.pooled.shape());
        Self { op, output: pooled.clone(), pooled, ..self }
    }

    /// The float type that keeps what is known of this job's sums and norms.
    pub(crate) fn real_type(&self) -> DType {
        if self.unpooled.dtype().size() == 8 { DType::F64 } else { DType::F32 }
    }

    /// The forward job over a backward job's windows, with these indices.
    pub(crate) fn forward_again(&self, indices: Option<Indices>) -> Self {
        let (op, indices) = (Pool { indices, ..self.op.clone() }, self.indices.dense(self.indices.shape()));
        Self { direction: Direction::Forward, indices, ..self.clone() }.giving(op, self.pooled.dtype())
    }

    /// The forward job that gives the norms which a backward job needs. They aren't divided.
    pub(crate) fn norms(&self) -> Self {
        let reduce = if self.op.reduce == Reduce::Rms { Reduce::L2 } else { self.op.reduce };
        self.forward_again(None).giving(Pool { reduce, divisor: None, ..self.op.clone() }, self.real_type())
    }

    /// The numbering that is cheapest to compute, among those that break ties as the descriptor's does.
    pub(crate) fn cheapest_indices(&self) -> Indices {
        self.op.indices.filter(|&indices| indices == Indices::WindowColumnMajor).unwrap_or(Indices::Plane)
    }

    /// The same job on an input with the strides and the offset of `view`.
    pub(crate) fn with_input(&self, view: &TensorInfo) -> Result<Self> {
        rules::check_matches("input", &TensorInfo::new(view.dtype(), view.shape()), &self.unpooled)?;
        Ok(Self {
            unpooled: self.unpooled.clone().with_strides(view.strides()).with_offset(view.offset()),
            ..self.clone()
        })
    }
}

impl Pool {
    /// The shape of the result for an input of this shape, or the reason why there is none.
    pub fn output_shape(&self, input_shape: &[usize]) -> Result<Vec<usize>> {
        let reduce = if self.reduce == Reduce::Mode { Reduce::Median } else { self.reduce };
        let any_type = Self { reduce, output_quantization: None, nodata: None, ..self.clone() };
        rules::check_options(self)?;
        Ok(Job::forward(&any_type, &TensorInfo::new(DType::F64, input_shape))?.output.shape().to_vec())
    }
}
