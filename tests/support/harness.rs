//! Runs a problem on poisoned buffers, and checks its result and that nothing else was written.

mod bounds;

use fastrand::Rng;
use serde_json::json;
use wgpu_pooling::{
    Bindings, Family, GpuPooler, Job, Output, Pool, Pooler, Program, Reduce, Saved, Slot, Target, TensorInfo,
    TensorView, Window,
};
use wgpu_pooling::{CpuPrepared, Slices};

use super::{data, download, reference, submit, upload};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
    BackwardSaved,
    Unpool,
}

impl Direction {
    pub const GOING_BACK: [Self; 3] = [Self::Backward, Self::BackwardSaved, Self::Unpool];
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub op: Pool,
    /// The tensor before pooling, which may have weights.
    pub input: TensorInfo,
    pub direction: Direction,
    /// Whether the tensors are slices of larger ones, at odd offsets.
    pub views: bool,
    /// Whether all slots share one buffer.
    pub arena: bool,
}

/// A problem with its tensors laid out and filled.
pub struct Instance<'a> {
    problem: &'a Problem,
    pub job: Job,
    unpooled: (TensorInfo, Vec<u8>),
    weights: Option<(TensorInfo, Vec<u8>)>,
    pooled: (TensorInfo, Vec<u8>),
    indices: Vec<u32>,
}

impl Problem {
    pub fn new(op: Pool, input: TensorInfo) -> Self {
        Self { op, input, direction: Direction::Forward, views: false, arena: false }
    }

    fn job(&self, unpooled: &TensorInfo, pooled: &TensorInfo) -> wgpu_pooling::Result<Job> {
        match self.direction {
            Direction::Forward => Job::forward(&self.op, unpooled),
            Direction::Backward => Job::backward(&self.op, unpooled, pooled),
            Direction::BackwardSaved => Job::backward(&self.op, unpooled, pooled)?.with_saved_indices(),
            Direction::Unpool => Job::unpool(&self.op, pooled, unpooled.shape()),
        }
    }

    pub fn is_valid(&self) -> bool {
        Job::forward(&self.op, &self.input)
            .and_then(|forward| self.job(&self.input, forward.output()))
            .is_ok()
    }

    fn selects(&self) -> bool {
        matches!(json!(self.op)["reduce"].as_str(), Some("max" | "min"))
    }

    /// Whether each result is one of the taps.
    fn is_exact(&self) -> bool {
        self.selects() || matches!(self.op.get_reduce(), Reduce::Median | Reduce::Mode)
    }

    fn is_norm(&self) -> bool {
        matches!(self.op.get_reduce(), Reduce::L2 | Reduce::Rms | Reduce::Lp(_))
    }

    fn is_spread(&self) -> bool {
        matches!(self.op.get_reduce(), Reduce::Var | Reduce::Std)
    }

    fn is_quantile(&self) -> bool {
        matches!(self.op.get_reduce(), Reduce::Quantile(_))
    }

    /// The job, and its tensors before and after pooling.
    pub fn lay_out(&self, rng: &mut Rng) -> (Job, TensorInfo, TensorInfo) {
        let mut lay_out =
            |info: &TensorInfo| if self.views { slice_of_larger(rng, info) } else { info.clone() };
        let unpooled = lay_out(&self.input);
        let pooled = lay_out(Job::forward(&self.op, &self.input).unwrap().output());
        let job = self.job(&unpooled, &pooled).unwrap();
        let output = lay_out(job.output());
        (job.with_output(&output).unwrap(), unpooled, pooled)
    }

    /// The plan for the job that `check` would lay out with this generator. It compiles nothing.
    pub fn plan(&self, target: &Target, rng: &Rng) -> wgpu_pooling::Result<Program> {
        Program::new(&self.lay_out(&mut rng.clone()).0, target)
    }

    pub fn instance(&self, rng: &mut Rng) -> Instance<'_> {
        let (job, unpooled, pooled) = self.lay_out(rng);
        let mut unpooled_bytes = data::random(rng, &unpooled, self.is_exact());
        if let Some(nodata) = self.op.get_nodata() {
            data::scatter(rng, unpooled.dtype(), &mut unpooled_bytes, nodata);
        }
        let pooled_bytes = data::random(rng, &pooled, self.direction == Direction::Unpool);
        let weights = unpooled.weights().map(|info| (info.clone(), data::weights(rng, info)));
        let mut indices = Vec::new();
        if matches!(self.direction, Direction::BackwardSaved | Direction::Unpool) {
            let input = TensorView::from_bytes(&unpooled_bytes, unpooled.clone()).unwrap();
            indices = reference().run_blocking(&self.op, input).unwrap().indices.unwrap();
            // Strays, which may or may not be in their window.
            indices.iter_mut().for_each(|index| *index = index.wrapping_add(u32::from(rng.u8(0..16) == 0)));
        }
        Instance {
            problem: self,
            job,
            unpooled: (unpooled.without_weights(), unpooled_bytes),
            weights,
            pooled: (pooled, pooled_bytes),
            indices,
        }
    }

    /// Runs on the device, checks everything, and tells which families ran.
    pub fn check(&self, gpu: &GpuPooler, rng: &mut Rng) -> Vec<Family> {
        let instance = self.instance(rng);
        let prepared =
            gpu.prepare(&instance.job).unwrap_or_else(|error| panic!("{error}: {}", instance.describe()));
        let memory = instance.memory(prepared.scratch_size(), self.arena, rng);
        let buffers: Vec<_> = memory.contents.iter().map(|bytes| upload(gpu, bytes)).collect();
        let bindings = memory.places.iter().fold(Bindings::new(), |all, (slot, number, range)| {
            all.with(*slot, buffers[*number].slice(range.start as u64..range.end as u64))
        });
        let bound =
            prepared.bind(bindings).unwrap_or_else(|error| panic!("{error}: {}", instance.describe()));
        submit(gpu, |encoder| bound.record(encoder));

        let kernels: Vec<_> = prepared.dispatches().iter().map(|dispatch| dispatch.name()).collect();
        instance.verify(
            memory,
            buffers.iter().map(|buffer| download(gpu, buffer)).collect(),
            &kernels.join("+"),
        );
        prepared.dispatches().iter().map(|dispatch| dispatch.family()).collect()
    }

    /// The same on the CPU. It tells the kernel's name.
    pub fn check_on_cpu(&self, rng: &mut Rng) -> String {
        let instance = self.instance(rng);
        let mut prepared = CpuPrepared::new(&instance.job).unwrap();
        let memory = instance.memory(0, false, rng);
        let mut after = memory.contents.clone();
        let slices =
            memory.places.iter().zip(&mut after).fold(Slices::new(), |slices, ((slot, _, range), buffer)| {
                let bytes = &mut buffer[range.clone()];
                match slot {
                    Slot::Input => slices.input(bytes),
                    Slot::Weights => slices.weights(bytes),
                    Slot::Gradient => slices.gradient(bytes),
                    Slot::Indices if self.direction == Direction::Forward => {
                        slices.indices_out(bytemuck::cast_slice_mut(bytes))
                    }
                    Slot::Indices => slices.indices(bytemuck::cast_slice(bytes)),
                    Slot::Output => slices.output(bytes),
                    _ => slices,
                }
            });
        let ran = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| prepared.run(slices)));
        assert!(matches!(ran, Ok(Ok(()))), "{}", instance.describe());
        instance.verify(memory, after, &prepared.kernel_name());
        prepared.kernel_name()
    }
}

/// Buffers that are full of noise wherever there is no data, and each slot's place in them.
struct Memory {
    contents: Vec<Vec<u8>>,
    places: Vec<(Slot, usize, std::ops::Range<usize>)>,
}

impl Instance<'_> {
    fn memory(&self, scratch_size: u64, arena: bool, rng: &mut Rng) -> Memory {
        let size =
            |slot| if slot == Slot::Scratch { Some(scratch_size.max(4)) } else { self.job.buffer_size(slot) };
        let (mut contents, mut places): (Vec<Vec<u8>>, _) = (Vec::new(), Vec::new());
        for (slot, size) in Slot::ALL.iter().filter_map(|&slot| Some((slot, size(slot)? as usize))) {
            if contents.is_empty() || !arena {
                contents.push(Vec::new());
            }
            let (number, buffer) = (contents.len() - 1, contents.last_mut().unwrap());
            let gap = if self.problem.views { self.element_size(slot) * rng.usize(0..70) } else { 0 };
            let start = buffer.len() + gap;
            buffer.resize_with((start + size + gap).next_multiple_of(4), || rng.u8(..));
            if let Some(bytes) = self.data(slot) {
                buffer[start..start + size].copy_from_slice(&bytes[..size]);
            }
            places.push((slot, number, start..start + size));
        }
        Memory { contents, places }
    }

    /// What may change is copied across, and then the buffers must be equal.
    fn verify(&self, Memory { mut contents, places }: Memory, after: Vec<Vec<u8>>, kernels: &str) {
        let (mut values, mut indices) = (Vec::new(), None);
        for (slot, number, range) in places.into_iter().filter(|(slot, ..)| self.data(*slot).is_none()) {
            let (before, after) = (&mut contents[number][range.clone()], &after[number][range]);
            if slot == Slot::Output {
                let size = self.element_size(slot);
                for offset in data::offsets(self.job.output()) {
                    let element = offset * size..(offset + 1) * size;
                    before[element.clone()].copy_from_slice(&after[element.clone()]);
                    values.extend(&after[element]);
                }
            } else {
                before.copy_from_slice(after);
                indices = indices.or((slot == Slot::Indices).then(|| bytemuck::pod_collect_to_vec(after)));
            }
        }
        assert!(contents == after, "{kernels} wrote outside the output: {}", self.describe());
        self.compare_bytes(&values, indices.as_deref(), kernels);
    }

    fn describe(&self) -> String {
        let Problem { op, direction, arena, .. } = self.problem;
        format!(
            "{direction:?} {} on {:?} into {:?}, arena {arena}",
            op.to_json(),
            self.job.input(),
            self.job.output()
        )
    }

    fn tensor(&self, slot: Slot) -> Option<&(TensorInfo, Vec<u8>)> {
        match slot {
            Slot::Input if self.problem.direction != Direction::Unpool => Some(&self.unpooled),
            Slot::Input | Slot::Gradient => Some(&self.pooled),
            Slot::Weights => self.weights.as_ref(),
            _ => None,
        }
    }

    /// The contents of a slot that is read.
    fn data(&self, slot: Slot) -> Option<&[u8]> {
        let indices = slot == Slot::Indices && self.problem.direction != Direction::Forward;
        if indices { Some(bytemuck::cast_slice(&self.indices)) } else { Some(&self.tensor(slot)?.1) }
    }

    fn element_size(&self, slot: Slot) -> usize {
        let info = if slot == Slot::Output {
            Some(self.job.output())
        } else {
            self.tensor(slot).map(|(info, _)| info)
        };
        info.map_or(4, |info| info.dtype().size())
    }

    fn run(&self, pooler: &Pooler, op: &Pool, unpooled: &[u8], pooled: &[u8]) -> Output {
        self.try_run(pooler, op, unpooled, pooled)
            .unwrap_or_else(|error| panic!("{error}: {}", self.describe()))
    }

    fn try_run(
        &self,
        pooler: &Pooler,
        op: &Pool,
        unpooled: &[u8],
        pooled: &[u8],
    ) -> wgpu_pooling::Result<Output> {
        let input = self.view_of(unpooled);
        let pooled = TensorView::from_bytes(pooled, self.pooled.0.clone()).unwrap();
        match self.problem.direction {
            Direction::Forward => pooler.run_blocking(op, input),
            Direction::Backward => pooler.backward_blocking(op, pooled, Saved::input(input)),
            Direction::BackwardSaved => {
                pooler.backward_blocking(op, pooled, Saved::input(input).with_indices(&self.indices))
            }
            Direction::Unpool => pooler.unpool_blocking(op, pooled, &self.indices, self.unpooled.0.shape()),
        }
    }

    /// The same with other input bytes.
    pub fn with_input(mut self, bytes: &[u8]) -> Self {
        self.unpooled.1 = bytes.to_vec();
        self
    }

    pub fn input(&self) -> TensorView<'_> {
        self.view_of(&self.unpooled.1)
    }

    fn view_of<'a>(&'a self, unpooled: &'a [u8]) -> TensorView<'a> {
        let weights =
            self.weights.iter().map(|(info, bytes)| TensorView::from_bytes(bytes, info.clone()).unwrap());
        weights.fold(TensorView::from_bytes(unpooled, self.unpooled.0.clone()).unwrap(), |view, it| {
            view.with_weights(it).unwrap()
        })
    }

    /// Whether a mean or a sum has taps that count for a part, or for more than one. Its integers may be a step out.
    fn has_fractions(&self) -> bool {
        let is_fraction = |(info, bytes): &(TensorInfo, Vec<u8>)| {
            bytes
                .chunks(info.dtype().size())
                .any(|weight| ![0.0, 1.0].contains(&data::decode(info.dtype(), weight)))
        };
        !self.problem.is_exact()
            && (matches!(self.problem.op.get_window(), Window::Area(_))
                || self.weights.iter().any(is_fraction))
    }

    /// Runs from host data to host data.
    pub fn run_on(&self, pooler: &Pooler) -> Output {
        self.run(pooler, &self.problem.op, &self.unpooled.1, &self.pooled.1)
    }

    /// The same, and checks the result.
    pub fn check_on(&self, pooler: &Pooler) {
        self.try_check_on(pooler).unwrap_or_else(|error| panic!("{error}: {}", self.describe()));
    }

    /// The same, for a call that may be refused. A wrong result still panics.
    pub fn try_check_on(&self, pooler: &Pooler) -> wgpu_pooling::Result<()> {
        let output = self.try_run(pooler, &self.problem.op, &self.unpooled.1, &self.pooled.1)?;
        self.compare_bytes(output.values.as_bytes(), output.indices.as_deref(), pooler.backend().name());
        Ok(())
    }
}

/// `info`'s elements as part of a tensor that is larger on some axes.
fn slice_of_larger(rng: &mut Rng, info: &TensorInfo) -> TensorInfo {
    let margins: Vec<_> = info
        .shape()
        .iter()
        .map(|_| *rng.choice(&[[0, 0], [0, 0], [1, 2], [4, 4], [0, 1]]).unwrap())
        .collect();
    let shape: Vec<_> =
        info.shape().iter().zip(&margins).map(|(size, [before, after])| before + size + after).collect();
    let larger = info
        .quantization()
        .into_iter()
        .fold(TensorInfo::new(info.dtype(), shape), TensorInfo::with_quantization);
    let axes = margins.iter().zip(info.shape()).enumerate();
    let view = axes
        .fold(larger, |view, (axis, ([before, _], size))| view.slice(axis, *before..before + size).unwrap());
    let Some(weights) = info.weights() else { return view };
    let own: Vec<_> = weights
        .shape()
        .iter()
        .zip(weights.strides())
        .map(|(&size, &stride)| if stride == 0 { 1 } else { size })
        .collect();
    view.with_weights(&slice_of_larger(rng, &TensorInfo::new(weights.dtype(), own))).unwrap()
}
