//! Where a job's outputs lie among its inputs.

use std::ops::Range;

use super::{Kind, Pooling, WindowSide, normalize};
use crate::{Error, Job, Result, Window};

/// Where the outputs along one axis lie, from [`Job::sampling`]. Input element `i` covers the stretch from `i` to
/// `i + 1`, and output `o` has the same centre as its window.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Where the first output begins.
    pub origin: f64,
    /// How long each output is.
    pub step: f64,
}

impl Sampling {
    /// That of the input's own elements, from the one at `start` on.
    pub fn crop(start: usize) -> Self {
        Self { origin: start as f64, step: 1.0 }
    }

    /// Where the centre of an output is, if that of input element `i` is at `i`.
    pub fn centre(self, output: usize) -> f64 {
        self.origin + self.step * (output as f64 + 0.5) - 0.5
    }
}

/// Some neighbouring outputs along one axis, and the inputs that they need. See [`Job::spans`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The outputs.
    pub output: Range<usize>,
    /// The inputs.
    pub input: Range<usize>,
}

impl Job {
    /// The window of the pooled element at this position along the [pooled axes](Self::axes): one side for each.
    /// For morphology, it is the window of the first pooling.
    pub fn window_at(&self, position: &[usize]) -> Result<Vec<WindowSide>> {
        let pooling = self.with_windows()?;
        let outputs: Vec<_> = self.axes().iter().map(|&axis| self.pooled_size(pooling, axis)).collect();
        if position.len() != outputs.len() || position.iter().zip(&outputs).any(|(at, size)| at >= size) {
            let reason = format!("{position:?} is not inside the pooled spatial sizes {outputs:?}");
            return Err(Error::tensor("position", reason));
        }
        let alongs = self.axes().iter().filter_map(|&axis| self.places.along(axis));
        Ok(alongs.zip(position).map(|(along, &output)| pooling.side(along, output)).collect())
    }

    /// Where the pooled elements lie, along each axis of the shape. It scales a resolution, or moves a map's
    /// transform.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, Pool, TensorInfo};
    ///
    /// let job = Job::forward(&Pool::avg(3).stride(2).axes([1]), &TensorInfo::new(DType::F32, [4, 9]))?;
    /// let along = job.sampling()?[1];
    /// assert_eq!((along.step, along.centre(0), along.centre(3)), (2.0, 1.0, 7.0));
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn sampling(&self) -> Result<Vec<Sampling>> {
        if let Kind::Chain(chain) = &self.kind {
            return chain.sampling();
        }
        let pooling = self.with_windows()?;
        if normalize(pooling.unpooled.shape(), pooling.layout, 1)[..3] != pooling.whole[..3] {
            return Err(Error::tensor("region", "only the whole job tells where its outputs lie"));
        }
        let sampling = |along: usize| {
            let axis = pooling.axes[along];
            if !matches!(pooling.op.window, Window::Sliding(_)) {
                return Sampling { origin: 0.0, step: f64::from(axis.size) / f64::from(axis.outputs) };
            }
            let extent = f64::from(axis.extent());
            let step = if axis.outputs > 1 { axis.stride.into() } else { extent };
            Sampling { origin: pooling.side(along, 0).start as f64 + (extent - step) / 2.0, step }
        };
        let axes = 0..self.unpooled.shape().len();
        Ok(axes.map(|axis| self.places.along(axis).map_or(Sampling::crop(0), sampling)).collect())
    }

    /// Shares out the outputs along an `axis` among chunks of the input that begin at these rising `starts`. An
    /// output goes with the chunk in which its window begins, and a chunk that gets none is left out.
    pub fn spans(&self, axis: usize, starts: &[usize]) -> Result<Vec<Span>> {
        self.check_has_regions()?;
        let shape = self.pooled.shape();
        let Some(&size) = shape.get(axis) else {
            return Err(
                Error::tensor("region", format!("shape {shape:?} has no axis {axis}")).with_axis(axis)
            );
        };
        let is_empty = shape.contains(&0);
        let path = if let Kind::Chain(chain) = &self.kind { chain.path() } else { vec![self] };
        let after = |start: usize, job: &&Self| match (job.kind.pooling(), job.places.along(axis)) {
            (Some(pooling), Some(along)) if !is_empty && start > 0 => {
                pooling.axes[along].outputs_before(start as i64 + pooling.border(along))
            }
            _ => start,
        };
        let mut edges = vec![0];
        for edge in starts.iter().map(|&start| path.iter().fold(start, after)) {
            if edges.last() < Some(&edge) && edge < size {
                edges.push(edge);
            }
        }
        edges.push(size);
        let span = |output: Range<usize>| {
            let mut ranges: Vec<_> = shape.iter().map(|&size| 0..size).collect();
            ranges[axis] = output.clone();
            let input = if is_empty { output.clone() } else { self.region(&ranges)?.input()[axis].clone() };
            Ok(Span { output, input })
        };
        edges.windows(2).map(|edges| span(edges[0]..edges[1])).collect()
    }

    fn pooled_size(&self, pooling: &Pooling, axis: usize) -> usize {
        self.places.along(axis).map_or(0, |along| pooling.axes[along].outputs as usize)
    }

    fn with_windows(&self) -> Result<&Pooling> {
        let reason = match self.ops().len() {
            0 => "a search gives lists and regions of interest give bins, and no pooled elements",
            _ => "each step of a chain has windows of its own",
        };
        let first = self.kind.poolings().next().filter(|_| self.ops().len() == 1);
        first.ok_or_else(|| Error::tensor("position", reason))
    }
}

impl Pooling {
    /// How many elements of a border come before the stored ones.
    fn border(&self, along: usize) -> i64 {
        self.origin[along] as i64 - self.corner[along]
    }

    /// A border is among an axis's elements, and is padding to the caller.
    fn side(&self, along: usize, output: usize) -> WindowSide {
        let (side, before) = (self.axes[along].window(output as u32), self.border(along));
        let stored = normalize(self.unpooled.shape(), self.layout, 1)[along];
        let after = i64::from(self.axes[along].size) - before - stored as i64;
        let padding = [side.padding[0] + before.max(0) as u32, side.padding[1] + after.max(0) as u32];
        WindowSide { start: side.start - before, padding, ..side }
    }
}
