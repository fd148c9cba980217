//! Makes a chain's links from the caller's steps. Morphology by name is taken apart here.

use super::{Chain, Feed, Kind, Link, Pooling, Source, rules};
use crate::{DType, Error, Job, Padding, Pool, Reduce, Result, TensorInfo, TextureInfo};

const MOST_STEPS: u64 = 256;

/// What a step reads: its elements, and their weights if they have any.
#[derive(Clone, Copy)]
struct Value {
    elements: Source,
    weights: Option<Source>,
}

struct Linker<'a> {
    input: &'a TensorInfo,
    /// What stands in for the input, if anything does.
    texture: Option<TextureInfo>,
    links: Vec<Link>,
}

impl Job {
    /// Pools `input` by each of `ops` in turn, as one job. It is prepared, bound and recorded as any other is, and
    /// what lies between its steps is in its scratch. A [`Pooler`](crate::Pooler) takes it a slab at a time.
    ///
    /// A step that names no axes or layout, or no nodata, has those of the step before it. Weights are for the first
    /// step, and the next leaves out each result whose window had none. Only the last step may have indices.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Footprint, Job, Pool, Reduce, TensorInfo};
    ///
    /// let clean = Pool::new(Reduce::Open, 5).footprint(Footprint::Disc);
    /// let job = Job::chain(&[clean, Pool::avg(2)], &TensorInfo::new(DType::U8, [1, 1, 480, 640]))?;
    /// assert_eq!(job.output().shape(), [1, 1, 240, 320]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn chain(ops: &[Pool], input: &TensorInfo) -> Result<Self> {
        Self::linked(ops, input, None)
    }

    /// Makes a [chain](Self::chain) of a forward job, which may be from a texture, and one more step. A view or a
    /// texture for the output is given afterwards.
    pub fn followed_by(&self, op: &Pool) -> Result<Self> {
        let (input, texture) = (&self.unpooled, self.input_texture());
        if Self::linked(self.ops(), input, texture).ok().as_ref() != Some(self) {
            let reason =
                "only a whole forward job can be followed, before it has a view or a texture for that";
            return Err(Error::tensor("output", reason));
        }
        Self::linked(&[self.ops(), std::slice::from_ref(op)].concat(), input, texture)
    }

    /// Whether it has several poolings, as morphology by name does too.
    pub fn is_chain(&self) -> bool {
        matches!(self.kind, Kind::Chain(_))
    }

    /// A `texture` stands in for `input`.
    pub(super) fn linked(ops: &[Pool], input: &TensorInfo, texture: Option<TextureInfo>) -> Result<Self> {
        let mut linker = Linker { input, texture, links: Vec::new() };
        match ops {
            [] => return Err(Error::descriptor("steps", "a chain needs at least one")),
            [op] if !op.reduce.is_morphology() => return linker.first(op),
            _ => Error::check_limit("the number of steps in a chain", ops.len() as u64, MOST_STEPS)?,
        }
        let mut value = Value { elements: Source::Input, weights: input.weights().map(|_| Source::Weights) };
        let mut completed: Vec<Pool> = Vec::new();
        let mut first_link = 0;
        for (number, op) in (1..).zip(ops) {
            let op = match completed.last() {
                Some(before) => inheriting(op, before, &linker.links[first_link].job),
                None => op.clone(),
            };
            first_link = linker.links.len();
            let step = linker.step(&op, value, number == ops.len());
            value = step.map_err(|error| if ops.len() > 1 { error.in_step(number) } else { error })?;
            completed.push(op);
        }
        let first = &linker.links[0].job;
        let (places, input) = (first.places.clone(), first.unpooled.clone());
        let chain = Chain { ops: completed, input: input.clone(), links: linker.links };
        let [pooled, output] = [&chain.last().pooled, &chain.last().output].map(Clone::clone);
        Ok(Self { kind: Kind::Chain(chain), places, unpooled: input, pooled, output, given: None })
    }
}

/// `op`, naming the axes that `job` pools.
fn along_axes_of(job: &Job, op: Pool) -> Pool {
    let layout = job.layout();
    Pool {
        layout,
        axes: layout.is_none().then(|| job.axes().iter().map(|&axis| axis as isize).collect()),
        ..op
    }
}

/// `op`, with what it leaves out taken from the step before it, whose first link is `link`.
fn inheriting(op: &Pool, before: &Pool, link: &Job) -> Pool {
    let op = Pool { nodata: op.nodata.or(before.nodata), ..op.clone() };
    if op.axes.is_none() && op.layout.is_none() { along_axes_of(link, op) } else { op }
}

impl Linker<'_> {
    /// One pooling of the caller's input.
    fn first(&self, op: &Pool) -> Result<Job> {
        match self.texture {
            Some(texture) => Pooling::from_texture(op, texture).map(Job::from),
            None => Job::alone(op, self.input),
        }
    }

    /// Adds the links of one step, and gives its result.
    fn step(&mut self, op: &Pool, value: Value, is_last: bool) -> Result<Value> {
        rules::check_options(op)?;
        if op.indices.is_some() && !is_last {
            return Err(Error::descriptor("indices", "only a chain's last step may have them"));
        }
        let first = self.links.len();
        if first > 0 && op.reduce == Reduce::Avg && self.texture.is_some_and(|it| it.straight_alpha) {
            let reason = "only a chain's first step weights a texture's colours by its straight alpha";
            return Err(Error::descriptor("reduce", reason));
        }
        let elements = self.reduce(op, value)?;
        let op = along_axes_of(&self.links[first].job, op.clone());
        let weights =
            value.weights.filter(|_| !is_last).map(|weights| self.mask(&op, weights)).transpose()?;
        Ok(Value { elements, weights })
    }

    fn reduce(&mut self, op: &Pool, value: Value) -> Result<Source> {
        let then = |elements| Value { elements, ..value };
        let erode = Pool { reduce: Reduce::Min, ..op.clone() }.stride(1).padding(Padding::SameLower);
        // Mirrored, a window has each element whose own window has its centre. So an opening stays in place.
        let footprint = op.footprint.as_ref().map(|footprint| footprint.mirrored());
        let dilate = Pool { reduce: Reduce::Max, footprint, ..erode.clone() }.padding(Padding::Same);
        let [first, second] = match op.reduce {
            Reduce::Open | Reduce::Tophat => [erode, dilate],
            Reduce::Close | Reduce::Blackhat | Reduce::Gradient => [dilate, erode],
            _ => return self.pool(op, value),
        };
        let unconverted = |op: Pool| Pool { clamp: None, output_quantization: None, output_type: None, ..op };
        let first = self.pool(&unconverted(first), value)?;
        let [own, other] = match op.reduce {
            Reduce::Open | Reduce::Close => return self.pool(&second, then(first)),
            Reduce::Gradient => [first, self.pool(&unconverted(second), value)?],
            _ => {
                // A texture's half floats are read widened.
                let dtype = self.links[self.links.len() - 1].job.unpooled.dtype();
                [value.elements, self.pool(&unconverted(second).output_type(dtype), then(first))?]
            }
        };
        let Pool { nan, nodata, clamp, output_quantization, output_type, .. } = *op;
        let job = &self.links[self.links.len() - 1].job;
        let each = along_axes_of(job, Pool { nan, nodata, ..Pool::max(vec![1; job.axes().len()]) });
        let difference = Pool { reduce: op.reduce, clamp, output_quantization, output_type, ..each.clone() };
        let difference = self.pool(&difference, Value { elements: own, weights: Some(other) })?;
        // What has no weight has no difference either.
        match value.weights {
            Some(_) => self.pool(&each, then(difference)),
            None => Ok(difference),
        }
    }

    /// Weights of 0 and 1 for the result of `op`.
    fn mask(&mut self, op: &Pool, weights: Source) -> Result<Source> {
        let (op, info) = (op.for_mask().clamp(0, 1), self.tensor(weights));
        // The bits of any float that is above 0 are an integer of at least 1.
        let job = match info.dtype() {
            DType::F32 => Job::alone(&op.output_type(DType::F32), &info.clone().with_dtype(DType::I32)),
            _ => Job::alone(&op, info),
        };
        Ok(self.link(job?, &[weights]))
    }

    fn pool(&mut self, op: &Pool, Value { elements, weights }: Value) -> Result<Source> {
        let companion = weights.map(|source| self.tensor(source).clone());
        let job = match (elements, self.texture) {
            (Source::Input, Some(_)) => {
                let mut job = self.first(op)?;
                job.unpooled = job.unpooled.with_companion(companion);
                job.place();
                job
            }
            _ => Job::alone(op, &self.tensor(elements).clone().with_companion(companion))?,
        };
        Ok(self.link(job, &Vec::from_iter([elements].into_iter().chain(weights))))
    }

    fn link(&mut self, job: Job, sources: &[Source]) -> Source {
        let start = vec![0; job.unpooled.shape().len()];
        let feeds = sources.iter().map(|&source| Feed { source, start: start.clone() }).collect();
        self.links.push(Link { job, feeds });
        Source::Link(self.links.len() - 1)
    }

    fn tensor(&self, source: Source) -> &TensorInfo {
        match source {
            Source::Input => self.input,
            Source::Weights => self.input.weights().expect("the input has them"),
            Source::Link(number) => &self.links[number].job.output,
        }
    }
}
