//! What the fuzzer does with its bytes. `tests/suite/fuzz.rs` does the same with seeded ones.

#[path = "compare.rs"]
mod compare;

use serde_json::{Value, json};
use wgpu_pooling::frameworks::{Onnx, PyTorch, WebNn};
use wgpu_pooling::{
    DType, DeviceClass, Error, Family, Indices, Job, Layout, Pool, Program, Result, Rounding, Target,
    TensorInfo, WindowSide,
};

/// Where counters, grids and limits end.
const EDGES: [u64; 12] = [
    0,
    255,
    256,
    4097,
    65_535,
    65_536,
    1 << 24,
    (1 << 30) + 1,
    (1 << 31) - 1,
    1 << 31,
    (1 << 32) - 1,
    1 << 40,
];

/// Jobs with fewer elements and bytes than this are run, and not only planned.
const SMALL: u64 = 3000;

/// Nothing may panic or hang, and each refusal must have its reason. A small job must have a plan at
/// the default limits, and the CPU must agree with the reference on it, forward and back.
/// Says whether the bytes made a valid job.
pub fn bytes(bytes: &[u8]) -> bool {
    if let Ok(text) = str::from_utf8(bytes)
        && text.starts_with('{')
    {
        return json_text(text);
    }
    let mut draw = Draw(bytes);
    let rank = 1 + draw.below(3);
    let shape: Vec<_> = (0..rank + 2).map(|_| draw.number() as usize).collect();
    let mut info = TensorInfo::new(draw.pick(DType::ALL), shape);
    if draw.below(8) == 7 {
        info = info
            .with_strides((0..rank + 2).map(|_| draw.number()).collect::<Vec<_>>())
            .with_offset(draw.number());
    }
    let Some(op) = valid(Pool::from_json(&draw.descriptor(rank).to_string())) else { return false };
    let Some(forward) = valid(Job::forward(&op, &info)) else { return false };
    let is_small = info.element_count().max(info.buffer_size()).max(forward.output().element_count()) < SMALL;

    let target = Target::new(draw.pick(DeviceClass::ALL));
    let roomy = if draw.below(2) == 1 { target.with_family(draw.pick(Family::ALL)) } else { target };
    let target = if draw.below(4) == 3 {
        roomy.clone().with_max_storage_buffer_binding_size(draw.number()).with_max_buffer_size(draw.number())
    } else {
        roomy.clone()
    };
    // A border's taps are all visited, so they count as a job's elements do.
    let taps = |sides: Vec<WindowSide>| {
        sides.iter().fold(1_u64, |taps, side| {
            taps.saturating_mul(side.taps.max(side.padding[0]).max(side.padding[1]).into())
        })
    };
    let is_small = is_small
        && (op.get_border().is_none()
            || forward.window_at(&vec![0; rank]).map(taps).is_ok_and(|taps| taps < SMALL));
    if let Some(job) = draw.job(&forward, &info).filter(|job| job.check_gpu_supports().is_ok()) {
        let refusal = plan(&job, &target).err();
        if is_small && refusal.is_some() {
            assert_eq!(plan(&job, &roomy), Ok(()), "{job:?}");
        }
    }
    if is_small && info.element_count() > 0 {
        compare::cpu_with_reference(&op, &info);
    }
    true
}

/// Only the descriptor or a tensor can be at fault before there is a device.
fn valid<T>(result: Result<T>) -> Option<T> {
    let check =
        |error: &Error| assert!(matches!(error, Error::Descriptor { .. } | Error::Tensor { .. }), "{error}");
    result.inspect_err(check).ok()
}

/// A valid job has a sound plan, or else is over a limit.
fn plan(job: &Job, target: &Target) -> Result<()> {
    let program = Program::new(job, target).inspect_err(|error| {
        assert!(matches!(error, Error::Limit { needed, limit, .. } if needed > limit), "{error}: {job:?}");
    })?;
    assert_eq!(program.dispatches().is_empty(), job.output().element_count() == 0, "{job:?}");
    for dispatch in program.dispatches() {
        assert!(dispatch.workgroups().iter().all(|count| (1..=65_535).contains(count)), "{job:?}");
        for binding in dispatch.buffers() {
            let size = job.buffer_size(binding.slot).unwrap_or(program.scratch_size());
            assert!(binding.size > 0 && binding.offset + binding.size <= size, "{binding:?}: {job:?}");
        }
    }
    assert!(program.dispatches().first().is_none_or(|dispatch| dispatch.wgsl().contains("@compute")));
    Ok(())
}

fn json_text(text: &str) -> bool {
    let shape = [1, 2, 9, 11];
    let ops = [
        Pool::from_json(text),
        PyTorch::from_json(text).and_then(|module| module.to_pool(&shape)),
        Onnx::from_json(text).and_then(|node| node.to_pool(&shape)),
        WebNn::from_json(text).and_then(|operation| operation.to_pool(&shape)),
    ];
    let ops: Vec<_> =
        ops.into_iter().filter_map(valid).filter(|op| valid(op.output_shape(&shape)).is_some()).collect();
    for op in &ops {
        assert_eq!(Pool::from_json(&op.to_json()).as_ref(), Ok(op));
    }
    let unpool = valid(Onnx::from_json(text).and_then(|node| node.to_unpool(&shape)));
    if let Some((op, unpooled)) = &unpool {
        assert_eq!(op.output_shape(unpooled), Ok(shape.to_vec()));
    }
    !ops.is_empty() || unpool.is_some()
}

struct Draw<'a>(&'a [u8]);

impl Draw<'_> {
    fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.split_off_first().copied().unwrap_or(0)) % count
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn number(&mut self) -> u64 {
        match self.below(256) {
            byte @ ..150 => 1 + byte as u64 % 5,
            byte @ ..232 => byte as u64 - 144,
            _ => self.pick(&EDGES),
        }
    }

    /// `forward`, a region of it or a way back from it. Those that make sense must be accepted, and
    /// the others refused.
    fn job(&mut self, forward: &Job, input: &TensorInfo) -> Option<Job> {
        let (op, pooled) = (forward.op(), forward.output());
        let range = |&size: &usize| size / (1 + self.below(4)) / 2..size;
        let region: Vec<_> = pooled.shape().iter().map(range).collect();
        let (has_gradient, has_indices) = (compare::has_gradient(op, input), !json!(op)["indices"].is_null());
        let (job, makes_sense) = match self.below(6) {
            1 => (Job::backward(op, input, pooled), has_gradient),
            2 => (
                Job::backward(op, input, pooled).and_then(Job::with_saved_indices),
                has_gradient && has_indices,
            ),
            3 => (Job::unpool(op, pooled, input.shape()), has_indices),
            4 => (forward.region(&region).map(|region| region.job().clone()), pooled.element_count() > 0),
            _ => (Ok(forward.clone()), true),
        };
        assert_eq!(job.is_ok(), makes_sense, "{job:?} from {forward:?}");
        valid(job)
    }

    fn descriptor(&mut self, rank: usize) -> Value {
        let reduce = self.pick(&[
            "max".into(),
            "min".into(),
            "avg".into(),
            "sum".into(),
            "rms".into(),
            "median".into(),
            "mode".into(),
            json!({"lp": 3}),
            "std".into(),
            json!({"quantile": 0.3}),
            "open".into(),
            "tophat".into(),
        ]);
        let mut op = json!({"reduce": reduce, "layout": self.pick(Layout::ALL).name(), "nan": self.pick(&["propagate", "ignore"])});
        let each = |draw: &mut Self| (0..rank).map(|_| draw.number()).collect::<Value>();
        match self.below(6) {
            4 => op["window"] = "global".into(),
            5 => op["window"] = json!({"adaptive": each(self)}),
            _ => {
                (op["window"], op["stride"]) = (each(self), each(self));
                op["rounding"] = self.pick(Rounding::ALL).name().into();
                op["dilation"] = if self.below(3) == 2 { each(self) } else { 1.into() };
                op["padding"] = match self.below(3) {
                    0 => self.pick(&["same", "sameLower", "valid"]).into(),
                    _ => (0..rank).map(|_| json!([self.number().saturating_sub(1), self.number()])).collect(),
                };
            }
        }
        match reduce.as_str() {
            Some("max" | "min") if self.below(2) == 1 => {
                op["indices"] = self.pick(Indices::ALL).name().into()
            }
            Some("avg" | "rms") => {
                let fixed = self.number().into();
                op["divisor"] = self.pick(&["valid".into(), "padded".into(), "full".into(), fixed]);
            }
            _ => {}
        }
        if matches!(reduce.as_str(), Some("open" | "tophat")) {
            ["stride", "padding", "rounding"].iter().for_each(|&key| op[key] = Value::Null);
        }
        if self.below(8) == 7 {
            op["footprint"] = self.pick(&["disc", "diamond", "cross"]).into();
        }
        if self.below(8) == 7 {
            op["minCount"] = self.number().into();
        }
        if self.below(5) == 4 {
            op["nodata"] = 0x30.into();
        }
        if self.below(5) == 4 && !op["stride"].is_null() {
            op["border"] =
                self.pick(&["edge".into(), "reflect".into(), "symmetric".into(), json!({"constant": 3})]);
        }
        op
    }
}
