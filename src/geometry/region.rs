//! Part of a job, as a job of its own that gives the same values and the same indices.

use std::ops::Range;

use super::{Block, Kind, Pooling, Way};
use crate::{Direction, Error, Job, Result, Slot, TensorInfo};

/// A box of a job's output, the box of the input that it needs, and the job that makes the one
/// from the other. Indices are numbered as in the whole tensor.
///
/// ```
/// use wgpu_pooling::{DType, Job, Pool, Pooler, TensorInfo, TensorView};
///
/// let op = Pool::argmax(3).stride(2).padding(1);
/// let job = Job::forward(&op, &TensorInfo::new(DType::U8, [1, 1, 1_000_000]))?;
/// let region = job.region(&[0..1, 0..1, 500..502])?;
/// assert_eq!(region.input(), [0..1, 0..1, 999..1004]);
///
/// let chunk = TensorView::new(&[1_u8, 7, 2, 3, 9], [1, 1, 5])?;
/// let pooled = Pooler::new_blocking()?.run_region_blocking(&region, chunk)?;
/// assert_eq!(pooled.indices.unwrap(), [1000, 1003]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    input: Vec<Range<usize>>,
    output: Vec<Range<usize>>,
    job: Job,
}

impl Region {
    /// The elements of the input that are needed: a range for each axis of its shape. It is never
    /// empty, even for windows that lie wholly in the padding.
    pub fn input(&self) -> &[Range<usize>] {
        &self.input
    }

    /// The elements of the output that are made.
    pub fn output(&self) -> &[Range<usize>] {
        &self.output
    }

    /// The job to prepare on a device or the CPU. Its tensors are dense, and hold just the region.
    pub fn job(&self) -> &Job {
        &self.job
    }
}

impl Job {
    /// What it takes to make only part of a forward job's output: a range for each axis of its shape.
    pub fn region(&self, output: &[Range<usize>]) -> Result<Region> {
        self.check_has_regions()?;
        let shape = self.pooled.shape();
        let inside = |(range, &size): (&Range<usize>, &usize)| range.start < range.end && range.end <= size;
        if output.len() != shape.len() || !output.iter().zip(shape).all(inside) {
            let reason =
                format!("{output:?} must be a range that isn't empty on each axis of shape {shape:?}");
            return Err(Error::tensor("region", reason));
        }
        let (kind, input) = match &self.kind {
            Kind::Chain(chain) => chain.region(output).map(|(chain, input)| (Kind::Chain(chain), input))?,
            kind => {
                let pooling = kind.pooling().expect("it goes forward");
                let blocks = pooling
                    .blocks_for(Block::from_ranges(&self.places.to_inner(output, 0..1), pooling.layout));
                let input = pooling.ranges(pooling.stored(blocks.unpooled));
                (Kind::Pooling(pooling.part(blocks)), self.places.to_callers(input, output.to_vec()))
            }
        };
        let dense = |info: &TensorInfo, ranges: &[Range<usize>]| info.crop(ranges).map(|part| part.packed());
        let job = Self {
            kind,
            places: self.places.clone(),
            unpooled: dense(&self.unpooled, &input)?,
            pooled: dense(&self.pooled, output)?,
            output: dense(&self.output, output)?,
            given: None,
        };
        Ok(Region { input, output: output.to_vec(), job: job.placed() })
    }

    pub(super) fn check_has_regions(&self) -> Result<()> {
        self.refuse_textures("a region")?;
        match self.direction() {
            Direction::Forward => Ok(()),
            _ => Err(Error::tensor("region", "only a forward job has regions")),
        }
    }
}

impl Pooling {
    /// A range for each axis of the tensors.
    pub(crate) fn ranges(&self, block: Block) -> Vec<Range<usize>> {
        block.to_ranges(self.layout, self.unpooled.shape().len())
    }

    /// The whole of what the job writes.
    pub(crate) fn written(&self) -> Block {
        Block::whole(&self.output, self.layout)
    }

    /// What is involved in making the `written` block of the output.
    pub(crate) fn blocks_for(&self, written: Block) -> Blocks {
        let mut blocks = Blocks { unpooled: written, pooled: written };
        for (along, axis) in self.axes.iter().enumerate() {
            match self.way {
                Way::Forward(_) => {
                    blocks.unpooled = blocks.unpooled.with(along, axis.inputs_under(written.range(along)));
                }
                _ => blocks.pooled = blocks.pooled.with(along, axis.outputs_over(written.range(along))),
            }
        }
        blocks
    }

    /// The job on views of these blocks. Elements outside them are left out, as padding is.
    pub(crate) fn part(&self, blocks: Blocks) -> Self {
        let (Blocks { unpooled, pooled }, layout) = (blocks, self.layout);
        let stored = self.stored(unpooled);
        let axes = [0, 1, 2].map(|along| self.axes[along].part(unpooled.range(along), pooled.range(along)));
        Self {
            axes,
            // Windows that are all past the end are empty with or without it.
            stencil: self.stencil.clone().filter(|stencil| stencil.taps == axes.map(|axis| axis.taps)),
            area: self.area.map(|area| {
                [0, 1, 2].map(|along| area[along].from(unpooled.start[along], pooled.start[along]))
            }),
            origin: std::array::from_fn(|axis| self.origin[axis] + stored.start[axis]),
            corner: std::array::from_fn(|along| self.corner[along] + unpooled.start[along] as i64),
            unpooled: stored.of(&self.unpooled, layout),
            pooled: pooled.of(&self.pooled, layout),
            indices: pooled.of(&self.indices, layout),
            output: blocks.of(self, Slot::Output).of(&self.output, layout),
            ..self.clone()
        }
    }

    /// The same job on dense tensors.
    pub(crate) fn dense(self) -> Self {
        let [unpooled, pooled, indices, output] =
            [self.unpooled, self.pooled, self.indices, self.output].map(|info| info.packed());
        Self { unpooled, pooled, indices, output, ..self }
    }
}

/// A block on each side of the pooling. With a border, `unpooled` is a block of the padded tensor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks {
    pub unpooled: Block,
    pub pooled: Block,
}

impl Blocks {
    /// The one that `slot` holds.
    pub fn of(self, job: &Pooling, slot: Slot) -> Block {
        match (slot, job.way) {
            (Slot::Input, Way::Unpool) | (Slot::Output, Way::Forward(_)) => self.pooled,
            (Slot::Input | Slot::Weights | Slot::Output, _) => job.stored(self.unpooled),
            _ => self.pooled,
        }
    }
}
