//! An operation together with the tensors that it is applied to, in the caller's own axes.

use std::ops::Range;

use super::{Axis, Coverage, Kind, Places, Pooling, Search, Slot, Stencil, Textures, Way};
use super::{arrays, most_taps, normalize, result_type, rules};
use crate::{DType, Error, Layout, Peaks, Pool, Reduce, Result, TensorInfo, Window};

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
    /// It pools regions of interest.
    Rois,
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
    /// What the back ends run, on inner views of the tensors below.
    pub(crate) kind: Kind,
    pub(crate) places: Places,
    /// The tensors before and after pooling, and the one that is written. A search's lists are both of the last two.
    pub(super) unpooled: TensorInfo,
    pub(super) pooled: TensorInfo,
    pub(super) output: TensorInfo,
    /// The input as the caller described it, if an output texture has since put its axes in a texture's order.
    pub(super) given: Option<TensorInfo>,
}

impl Job {
    /// Pools `input`, which may be a strided view.
    pub fn forward(op: &Pool, input: &TensorInfo) -> Result<Self> {
        Self::chain(std::slice::from_ref(op), input)
    }

    /// One forward pooling, which may be a link of a chain.
    pub(super) fn alone(op: &Pool, input: &TensorInfo) -> Result<Self> {
        Self::pooling(op, input, Way::Forward(Textures::default()))
    }

    /// The job between `input` and what it pools to, which is its output.
    fn pooling(op: &Pool, input: &TensorInfo, way: Way) -> Result<Self> {
        rules::check_options(op)?;
        input.validate()?;
        let pooled = arrays::choose(op.axes.as_deref(), op.layout, op.window.sizes(), input)?;
        let ties = op.indices.is_some() || (op.reduce.selects() && !matches!(way, Way::Forward(_)));
        let mut places = Places::of_pooling(pooled, input.shape(), ties)?;
        if op.footprint.is_some() {
            places.pool_along_x();
        }
        let sizes = places.spatial_sizes(input.shape())?;
        rules::check_type(op, input.dtype())?;
        rules::check_divisor(op, input)?;
        let (mut axes, mut corner) = (Axis::resolve(op, &places, &sizes)?, [0; 3]);
        if op.border.is_some() {
            (corner, axes) = (axes.map(|axis| -i64::from(axis.before)), axes.map(Axis::filled));
        }
        if let Some(indices) = op.indices {
            rules::check_indices(indices, &axes, input.shape(), &places)?;
        }

        let (mut shape, mut kept_apart) = (input.shape().to_vec(), [false; 3]);
        for (along, axis) in places.spatial().enumerate() {
            (shape[axis], kept_apart[along]) =
                (axes[along].outputs as usize, !places.pooled.contains(&axis) && shape[axis] > 1);
        }
        let stencil = op.footprint.as_ref().map(|it| Stencil::new(it, &places, &axes)).transpose()?.flatten();
        let taps = most_taps(&axes).min(stencil.as_ref().map_or(u64::MAX, |stencil| stencil.count));
        let pooled = result_type::pooled_tensor(op, input, &shape, taps)?;
        rules::check_result(op, pooled.dtype())?;
        let shares_taps = matches!(op.window, Window::Area(_)) && op.reduce.takes_shares();
        let (layout, unpooled, inner) = (places.layout, places.inner(input), places.inner(&pooled));
        let pooling = Pooling {
            op: op.clone(),
            way,
            layout,
            axes,
            area: Coverage::of(&axes).filter(|_| shares_taps),
            stencil,
            kept_apart,
            origin: [0; 5],
            whole: normalize(unpooled.shape(), layout, 1),
            corner,
            unpooled,
            indices: places.inner(&indices_of(&pooled)),
            output: inner.clone(),
            pooled: inner,
        };
        Ok(Self {
            kind: Kind::Pooling(pooling),
            places,
            unpooled: input.clone(),
            output: pooled.clone(),
            pooled,
            given: None,
        })
    }

    /// Turns the `gradient` of the pooled output into the gradient of `input`, for floats and the
    /// reductions that take a maximum, a minimum, a sum or a norm.
    ///
    /// `max` and `min` find their winners again in the input, unless the job is
    /// [`with_saved_indices`](Self::with_saved_indices). `avg` and `sum` need only its shape, and
    /// the norms read it. Under [`Nan::Ignore`](crate::Nan::Ignore) all of them read it.
    pub fn backward(op: &Pool, input: &TensorInfo, gradient: &TensorInfo) -> Result<Self> {
        let job = Self::pooling(op, input, Way::Backward { saved_indices: false })?;
        rules::check_backward(op, input)?;
        rules::check_matches("gradient", gradient, &job.pooled)?;
        Ok(Self { pooled: gradient.clone(), output: input.dense(input.shape()), ..job }.placed())
    }

    /// Writes each of `values` at its index into zeros of `shape`, the shape that was pooled.
    pub fn unpool(op: &Pool, values: &TensorInfo, shape: &[usize]) -> Result<Self> {
        rules::check_matches("input of unpooling", values, values)?;
        let output = values.dense(shape);
        let job = Self::pooling(op, &output, Way::Unpool)?;
        rules::check_unpool(op)?;
        if job.pooled.shape() != values.shape() {
            let (pooled, given) = (job.pooled.shape(), values.shape());
            let reason = format!("{shape:?} pools to {pooled:?}, but the values have shape {given:?}");
            return Err(Error::tensor("shape", reason));
        }
        Ok(Self { pooled: values.clone(), output, ..job }.placed())
    }

    /// Finds the peaks of `input`, which may be a strided view.
    ///
    /// The output is `u32` words, in a row for each list. A row begins with the number of peaks, and
    /// each peak is then its x, y, z, channel and the bits of its element. Those take a second word
    /// in a 64-bit type. A [`subpixel`](Peaks::subpixel) search adds three `f32` offsets, along x, y and z. The rest of the row is zeros. [`PeakLists`](crate::PeakLists) reads them.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, Peaks, TensorInfo};
    ///
    /// let job = Job::peaks(&Peaks::new(3, 100), &TensorInfo::new(DType::F32, [1, 80, 128, 128]))?;
    /// assert_eq!(job.output().shape(), [1, 1 + 5 * 100]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn peaks(peaks: &Peaks, input: &TensorInfo) -> Result<Self> {
        Self::searching(peaks, input, false)
    }

    /// With `trimmed`, the lists have no more room than they can need.
    pub(crate) fn searching(peaks: &Peaks, input: &TensorInfo, trimmed: bool) -> Result<Self> {
        input.validate()?;
        let pooled = arrays::choose(peaks.axes.as_deref(), peaks.layout, Some(&peaks.window), input)?;
        let places = Places::of_search(pooled, input.shape())?;
        let search = Search::new(peaks, input, &places, trimmed)?;
        let lists = search.output.shape()[0].saturating_mul(places.section_count(input.shape()));
        let output = search.lists(lists)?;
        Ok(Self {
            kind: Kind::Search(search),
            places,
            unpooled: input.clone(),
            pooled: output.clone(),
            output,
            given: None,
        })
    }

    /// Makes a backward job read the indices that the forward pass wrote.
    pub fn with_saved_indices(mut self) -> Result<Self> {
        let Kind::Pooling(Pooling { way: Way::Backward { saved_indices }, op, .. }) = &mut self.kind else {
            return Err(Error::descriptor("indices", "only a backward job takes saved indices"));
        };
        if op.indices.is_none() {
            let reason = "saved indices need a max or min that says how they are numbered, such as \"plane\"";
            return Err(Error::descriptor("indices", reason));
        }
        *saved_indices = true;
        Ok(self)
    }

    /// Reads an [`input`](Self::input) that has the strides and the offset of `view`, and of its weights. The job's
    /// quantisation holds.
    pub fn with_input(mut self, view: &TensorInfo) -> Result<Self> {
        self.refuse_textures("a view")?;
        let input = if self.direction() == Direction::Unpool { &mut self.pooled } else { &mut self.unpooled };
        let plain = TensorInfo::new(view.dtype(), view.shape()).with_strides(view.strides());
        rules::check_matches("input", &plain.with_offset(view.offset()), input)?;
        let [wanted, given] =
            [&*input, view].map(|info| info.weights().map_or("none", |it| it.dtype().name()));
        if wanted != given {
            return Err(Error::tensor(
                "weights",
                format!("the job's are {wanted}, but the input's are {given}"),
            ));
        }
        let moved = input.clone().with_strides(view.strides()).with_offset(view.offset());
        *input = moved.with_companion(view.weights().cloned());
        Ok(self.placed())
    }

    /// Writes the result into a strided view, such as a channel slice of a larger tensor.
    /// Nothing outside the view is changed. Indices stay dense.
    pub fn with_output(self, view: &TensorInfo) -> Result<Self> {
        if self.output_texture().is_some() {
            return Err(Error::tensor("output", "it is a texture, which has no strides"));
        }
        if self.direction() == Direction::Peaks {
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
        Ok(Self { output, ..self }.placed())
    }

    /// The operation, or the last of a chain's.
    ///
    /// # Panics
    ///
    /// If the [`direction`](Self::direction) is [`Direction::Peaks`] or [`Direction::Rois`], which have no [`Pool`].
    pub fn op(&self) -> &Pool {
        self.ops().last().expect("peaks and regions of interest have no Pool; ask the job's direction first")
    }

    /// Each step of a chain, with the axes and the nodata that it has taken from the one before, or else the one operation. Peaks
    /// and regions of interest have none.
    pub fn ops(&self) -> &[Pool] {
        match &self.kind {
            Kind::Chain(chain) => &chain.ops,
            kind => kind.pooling().map_or(&[], |pooling| std::slice::from_ref(&pooling.op)),
        }
    }

    /// Which way the job goes.
    pub fn direction(&self) -> Direction {
        match self.kind.poolings().next().map(|pooling| pooling.way) {
            Some(Way::Forward(_)) => Direction::Forward,
            Some(Way::Backward { saved_indices }) => Direction::Backward { saved_indices },
            Some(Way::Unpool) => Direction::Unpool,
            None if matches!(self.kind, Kind::Rois(_)) => Direction::Rois,
            None => Direction::Peaks,
        }
    }

    /// The axes that are pooled or searched along, in the order of the descriptor's per-axis values. A chain's are
    /// those of its first step.
    pub fn axes(&self) -> &[usize] {
        &self.places.pooled
    }

    /// Where the channels are, if the job's tensors have a batch and channels.
    pub fn layout(&self) -> Option<Layout> {
        self.places.has_layout.then_some(self.places.layout)
    }

    /// The tensor to pool, the forward input of a backward job, or the values to unpool. For a job
    /// from a texture, it is the tensor that the shader reads the texels as.
    pub fn input(&self) -> &TensorInfo {
        if self.direction() == Direction::Unpool { &self.pooled } else { &self.unpooled }
    }

    /// The gradient that a backward job reads.
    pub fn gradient(&self) -> Option<&TensorInfo> {
        matches!(self.direction(), Direction::Backward { .. }).then_some(&self.pooled)
    }

    /// The result's type, shape and quantisation.
    pub fn output(&self) -> &TensorInfo {
        &self.output
    }

    /// How many bytes the buffer in `slot` needs, or `None` if the job has none there. The size
    /// of the scratch depends on the plan, so a prepared job tells that.
    pub fn buffer_size(&self, slot: Slot) -> Option<u64> {
        self.kind.buffer(slot).and_then(|_| self.tensor(slot)).map(|info| info.buffer_size())
    }

    /// The caller's tensor in `slot`, or the one that a texture stands for.
    pub(crate) fn tensor(&self, slot: Slot) -> Option<TensorInfo> {
        let (inner, input) = (self.kind.tensor(slot)?, self.given.as_ref().unwrap_or(self.input()));
        Some(match slot {
            Slot::Input => input.clone(),
            Slot::Gradient => self.pooled.clone(),
            Slot::Weights => input.weights()?.clone(),
            Slot::Indices if self.direction() != Direction::Rois => {
                TensorInfo::new(DType::U32, self.pooled.shape())
            }
            Slot::Indices | Slot::Boxes => inner.clone(),
            Slot::Output | Slot::Scratch => self.output.clone(),
        })
    }

    /// The shape on the side after pooling.
    pub(crate) fn pooled_shape(&self) -> &[usize] {
        self.pooled.shape()
    }

    /// The job itself, for back ends that don't step through sections.
    pub(crate) fn in_one_section(&self) -> Result<&Kind> {
        if let Kind::Chain(chain) = &self.kind {
            chain.links.iter().try_for_each(|link| link.job.in_one_section().map(drop))?;
        }
        self.places.check_one_section(self.unpooled.shape()).map(|()| &self.kind)
    }

    /// The same job on each section of its tensors in turn.
    pub(crate) fn sections(&self) -> impl Iterator<Item = Pooling> {
        self.places.sections(self.unpooled.shape()).filter_map(|number| {
            let section = |info: &TensorInfo| {
                let ranges = self.places.section(info.shape(), number);
                self.places.inner(&info.crop(&ranges).unwrap_or_else(|_| unreachable!("a section is inside")))
            };
            let [unpooled, pooled, indices, output] =
                [&self.unpooled, &self.pooled, &indices_of(&self.pooled), &self.output].map(section);
            Some(Pooling { unpooled, pooled, indices, output, ..self.kind.pooling()?.clone() })
        })
    }

    /// The box of the input that each section covers.
    pub(crate) fn section_boxes(&self) -> impl Iterator<Item = Vec<Range<usize>>> {
        let shape = self.unpooled.shape();
        self.places.sections(shape).map(|number| self.places.section(shape, number))
    }

    pub(super) fn placed(mut self) -> Self {
        self.place();
        self
    }

    /// Makes the inner tensors views of the caller's again, after a change to those.
    pub(super) fn place(&mut self) {
        let inner = |info| self.places.inner(info);
        match &mut self.kind {
            Kind::Pooling(pooling) | Kind::Pyramid { first: pooling, .. } => {
                [pooling.unpooled, pooling.pooled, pooling.indices, pooling.output] =
                    [&self.unpooled, &self.pooled, &indices_of(&self.pooled), &self.output].map(inner);
            }
            Kind::Chain(chain) => chain.place(&self.unpooled, &self.output),
            Kind::Search(search) => search.input = inner(&self.unpooled),
            Kind::Rois(job) => [job.input, job.output] = [&self.unpooled, &self.output].map(inner),
        }
    }

    /// For a job that is known to be one pooling.
    pub(crate) fn into_pooling(self) -> Pooling {
        match self.kind {
            Kind::Pooling(pooling) | Kind::Pyramid { first: pooling, .. } => pooling,
            Kind::Chain(_) | Kind::Search(_) | Kind::Rois(_) => unreachable!("it isn't one pooling"),
        }
    }
}

fn indices_of(pooled: &TensorInfo) -> TensorInfo {
    TensorInfo::new(DType::F32, pooled.shape())
}

/// The job of a caller who holds the inner tensors themselves.
impl From<Pooling> for Job {
    fn from(pooling: Pooling) -> Self {
        let places = Places::own(pooling.layout, pooling.unpooled.shape().len());
        let [unpooled, pooled, output] =
            [&pooling.unpooled, &pooling.pooled, &pooling.output].map(Clone::clone);
        Self { kind: Kind::Pooling(pooling), places, unpooled, pooled, output, given: None }
    }
}

impl From<Search> for Job {
    fn from(search: Search) -> Self {
        let places = Places::own(search.layout, search.input.shape().len());
        let [unpooled, pooled, output] = [&search.input, &search.output, &search.output].map(Clone::clone);
        Self { kind: Kind::Search(search), places, unpooled, pooled, output, given: None }
    }
}

impl Pool {
    /// The shape of the result for a tensor of this shape, or the reason why there is none.
    pub fn output_shape(&self, input_shape: &[usize]) -> Result<Vec<usize>> {
        let reduce = if self.reduce == Reduce::Mode { Reduce::Median } else { self.reduce };
        let any_type =
            Self { reduce, output_quantization: None, output_type: None, nodata: None, ..self.clone() };
        rules::check_options(self)?;
        Ok(Job::forward(&any_type, &TensorInfo::new(DType::F64, input_shape))?.output.shape().to_vec())
    }
}
