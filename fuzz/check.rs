//! What the fuzzer does with its bytes. `tests/suite/fuzz.rs` does the same with seeded ones.

use serde_json::{Value, json};
use wgpu_pooling::frameworks::{Onnx, PyTorch, WebNn};
use wgpu_pooling::{
    Backend, DType, DeviceClass, Family, Indices, Job, Layout, Pool, Pooler, Program, Rounding, Target,
    TensorInfo, TensorView,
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

/// Nothing may panic or hang, and where a job is small the CPU must agree with the reference.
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
    let Ok(op) = Pool::from_json(&draw.descriptor(rank).to_string()) else { return false };
    let Ok(forward) = Job::forward(&op, &info) else { return false };

    let target = Target::new(draw.pick(DeviceClass::ALL));
    let target = if draw.below(2) == 1 { target.with_family(draw.pick(Family::ALL)) } else { target };
    let target = if draw.below(4) == 3 {
        target.with_max_storage_buffer_binding_size(draw.number()).with_max_buffer_size(draw.number())
    } else {
        target
    };
    let shape = forward.output().shape();
    let region: Vec<_> = shape
        .iter()
        .map(|&size| size / (1 + draw.below(4))..size)
        .map(|range| range.start / 2..range.end)
        .collect();
    let job = match draw.below(6) {
        1 => Job::backward(&op, &info, forward.output()),
        2 => Job::backward(&op, &info, forward.output()).and_then(Job::with_saved_indices),
        3 => Job::unpool(&op, forward.output(), info.shape()),
        4 => forward.region(&region).map(|region| region.job().clone()),
        _ => Ok(forward.clone()),
    };
    if let Ok(program) = job.and_then(|job| Program::new(&job, &target)) {
        assert!(program.dispatches().iter().all(|dispatch| (1..=65_535).contains(&dispatch.workgroups()[0])));
        assert!(program.dispatches().first().is_none_or(|dispatch| dispatch.wgsl().contains("@compute")));
    }
    if (1..3000).contains(&info.element_count())
        && info.buffer_size() < 3000
        && forward.output().element_count() < 3000
    {
        agrees(&op, info);
    }
    true
}

fn json_text(text: &str) -> bool {
    let shape = [1, 2, 9, 11];
    let ops = [
        Pool::from_json(text),
        PyTorch::from_json(text).and_then(|module| module.to_pool(&shape)),
        Onnx::from_json(text).and_then(|node| node.to_pool(&shape)),
        WebNn::from_json(text).and_then(|operation| operation.to_pool(&shape)),
    ];
    let valid: Vec<_> = ops.into_iter().flatten().filter(|op| op.output_shape(&shape).is_ok()).collect();
    for op in &valid {
        assert_eq!(Pool::from_json(&op.to_json()).as_ref(), Ok(op));
    }
    !valid.is_empty()
}

/// Small, positive elements of any type.
fn agrees(op: &Pool, info: TensorInfo) {
    let bytes: Vec<_> = (0..info.buffer_size()).map(|number| (0x30 + number * 7 % 13) as u8).collect();
    let input = TensorView::from_bytes(&bytes, info).unwrap();
    let [got, want] = [Backend::Cpu, Backend::Reference]
        .map(|backend| Pooler::with_backend_blocking(backend).unwrap().run_blocking(op, &input).unwrap());
    assert_eq!(got.indices, want.indices, "{}", op.to_json());
    if matches!(json!(op)["reduce"].as_str(), Some("max" | "min")) {
        assert_eq!(got.values, want.values, "{}", op.to_json());
    }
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

    fn descriptor(&mut self, rank: usize) -> Value {
        let reduce = self.pick(&[
            "max".into(),
            "min".into(),
            "avg".into(),
            "sum".into(),
            "rms".into(),
            json!({"lp": 3}),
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
        op
    }
}
