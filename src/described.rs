//! Tensors, jobs and programs as the JSON that the npm package reads.

use serde_json::{Map, Value};

use crate::descriptor::values::Json;
use crate::plan::Plan;
use crate::{
    BufferBinding, Convention, Dispatch, Job, Placement, Program, Result, Slot, Target, TensorInfo,
    TextureInfo,
};

/// An entry whose value is null is left out.
fn object(entries: &mut [(&str, Value)]) -> Value {
    let mut object = Map::new();
    for (key, value) in entries.iter_mut().filter(|(_, value)| !value.is_null()) {
        object.insert((*key).into(), value.take());
    }
    object.into()
}

/// It is the same for all descriptions of the same elements in the same places.
impl From<&TensorInfo> for Value {
    fn from(info: &TensorInfo) -> Self {
        let is_view =
            (info.strides(), info.offset()) != (TensorInfo::new(info.dtype(), info.shape()).strides(), 0);
        let convention = match info.convention() {
            Convention::Tensor | Convention::Ome => Self::Null,
            Convention::Array => "array".into(),
            Convention::Named(names) => names.as_slice().into(),
        };
        object(&mut [
            ("dtype", info.dtype().name().into()),
            ("shape", info.shape().into()),
            ("strides", is_view.then(|| info.strides()).into()),
            ("offset", is_view.then(|| info.offset()).into()),
            ("quantization", info.quantization().write()),
            ("weights", info.weights().into()),
            ("convention", convention),
        ])
    }
}

impl From<TextureInfo> for Value {
    fn from(info: TextureInfo) -> Self {
        let several = |count: u32| (count > 1).then_some(count).into();
        object(&mut [
            ("format", info.format.name().into()),
            ("width", info.width.into()),
            ("height", info.height.into()),
            ("depth", info.depth.into()),
            ("layers", several(info.layers)),
            ("sampleCount", several(info.samples)),
            ("external", info.is_external.then_some(true).into()),
            ("straightAlpha", info.straight_alpha.then_some(true).into()),
        ])
    }
}

/// What it takes to bind the job: its output, and for each slot with a buffer its tensor and its size.
impl From<&Job> for Value {
    fn from(job: &Job) -> Self {
        let by_slot = |describe: &dyn Fn(Slot) -> Self| {
            object(&mut Slot::ALL.iter().map(|&slot| (slot.name(), describe(slot))).collect::<Vec<_>>())
        };
        let tensor = |slot| job.buffer_size(slot).and(job.tensor(slot)).map(TensorInfo::without_weights);
        object(&mut [
            ("axes", job.axes().into()),
            ("output", job.output().into()),
            ("outputTexture", job.output_texture().into()),
            ("bufferSizes", by_slot(&|slot| job.buffer_size(slot).into())),
            ("tensors", by_slot(&|slot| tensor(slot).as_ref().into())),
            ("writesIndices", job.kind.gives_indices().into()),
        ])
    }
}

/// All of it but its text.
impl From<&Dispatch> for Value {
    fn from(dispatch: &Dispatch) -> Self {
        let buffers =
            dispatch.buffers().into_iter().map(|BufferBinding { index, slot, offset, size, writable }| {
                object(&mut [
                    ("index", index.into()),
                    ("slot", slot.name().into()),
                    ("offset", offset.into()),
                    ("size", size.into()),
                    ("writable", writable.into()),
                ])
            });
        let textures = dispatch.textures().into_iter().map(|binding| {
            let mut described = Self::from(binding.info);
            (described["index"], described["slot"]) = (binding.index.into(), binding.slot.name().into());
            (described["mipLevel"], described["writable"]) =
                (binding.mip_level.into(), binding.writable.into());
            described
        });
        object(&mut [
            ("family", dispatch.family().name().into()),
            ("name", dispatch.name().into()),
            ("uniform", dispatch.uniform().into()),
            ("buffers", buffers.collect()),
            ("textures", textures.collect()),
            ("workgroups", dispatch.workgroups().into()),
            ("cost", dispatch.cost().into()),
        ])
    }
}

impl Program {
    /// The JSON of a program that `wgpu-pooling/runtime` runs in a page, with no WebAssembly. It is a build product,
    /// which only this version of the runtime takes. Without `placements`, each slot has a buffer of its own.
    pub fn prebuild(job: &Job, target: &Target, placements: Option<&[Placement]>) -> Result<String> {
        let plan = Plan::new(job, target)?;
        let placements = plan.with_scratch(placements.unwrap_or(&plan.separate_buffers()));
        let program = Self::from_plan(&plan, &placements)?;
        let keys = |program: &Self| program.dispatches().iter().map(Dispatch::key).collect::<Vec<_>>();
        let is_compatible = Self::placed(job, &target.clone().in_compatibility_mode(), &placements)
            .is_ok_and(|other| keys(&other) == keys(&program));

        let mut declarations = Vec::new();
        let dispatches = program.dispatches().iter().map(|dispatch| {
            let mut described = Value::from(dispatch);
            let mut number_of = |text| {
                let known = declarations.iter().position(|known| *known == text);
                known.unwrap_or_else(|| (declarations.len(), declarations.push(text)).0)
            };
            described["declarations"] = crate::shader::needed_declarations(&dispatch.wgsl())
                .into_iter()
                .map(&mut number_of)
                .collect();
            described
        });
        let dispatches = dispatches.collect();
        let placed = |place: &Placement| {
            let info = plan.tensor(place.slot)?;
            Some(object(&mut [
                ("slot", place.slot.name().into()),
                ("buffer", place.buffer.into()),
                ("byteOffset", place.offset.into()),
                ("elementSize", info.dtype().size().into()),
                ("elements", info.buffer_len().into()),
            ]))
        };
        Ok(object(&mut [
            ("wgpuPooling", env!("CARGO_PKG_VERSION").into()),
            ("job", job.into()),
            ("runsInCompatibilityMode", is_compatible.into()),
            ("placements", placements.iter().filter_map(placed).collect()),
            ("scratchSize", program.scratch_size().into()),
            ("dispatches", dispatches),
            ("declarations", declarations.into()),
        ])
        .to_string())
    }
}
