//! Everything that needs no device.

use serde_json::Value;
use wasm_bindgen::prelude::wasm_bindgen;
use wgpu_pooling::frameworks::{Onnx, PyTorch, WebNn};
use wgpu_pooling::{
    BufferBinding, Dispatch, Footprint, Job, Placement, Pool, Program, Slot, Target, TextureInfo,
};

use crate::error::Result;
use crate::json::{object, parse};
use crate::request::{
    check_layout_of, describe, info_of_data, job, region, tensor_info, whole, wholes, written_op,
};

#[wasm_bindgen(js_name = outputShape)]
pub fn output_shape(op: &str, shape: &str) -> Result<String> {
    Ok(Value::from(Pool::try_from(parse(op)?)?.output_shape(&wholes("shape", &parse(shape)?)?)?).to_string())
}

#[wasm_bindgen(js_name = asFilter)]
pub fn as_filter(op: &str) -> Result<String> {
    Ok(Pool::try_from(parse(op)?)?.as_filter()?.to_json())
}

#[wasm_bindgen(js_name = keptTaps)]
pub fn kept_taps(footprint: &str, window: &str) -> Result<String> {
    let kept = Footprint::try_from(parse(footprint)?)?.kept(&wholes("window", &parse(window)?)?)?;
    Ok(Value::from(kept).to_string())
}

#[wasm_bindgen(js_name = fromFramework)]
pub fn from_framework(framework: &str, parameters: &str, shape: &str) -> Result<String> {
    let shape = wholes("shape", &parse(shape)?)?;
    let parameters = parse(parameters)?;
    let pool = match framework {
        "pytorch" => PyTorch::try_from(parameters)?.to_pool(&shape)?,
        "onnx" => Onnx::try_from(parameters)?.to_pool(&shape)?,
        _ => WebNn::try_from(parameters)?.to_pool(&shape)?,
    };
    Ok(pool.to_json())
}

#[wasm_bindgen]
pub fn slice(request: &str) -> Result<String> {
    let request = parse(request)?;
    let range = whole("slice", &request["start"])?..whole("slice", &request["end"])?;
    Ok(describe(&tensor_info(&request["info"])?.slice(whole("slice", &request["axis"])?, range)?).to_string())
}

/// The elements and the bytes of the smallest buffer that holds a tensor.
#[wasm_bindgen]
pub fn extent(info: &str) -> Result<String> {
    let info = tensor_info(&parse(info)?)?;
    Ok(Value::from([info.buffer_len(), info.buffer_size()]).to_string())
}

#[wasm_bindgen(js_name = checkLength)]
pub fn check_length(info: &str, length: usize) -> Result<()> {
    info_of_data(&parse(info)?, length).map(drop)
}

#[wasm_bindgen(js_name = checkLayout)]
pub fn check_layout(request: &str, info: &str) -> Result<()> {
    check_layout_of(&written_op(&parse(request)?)?, &parse(info)?)
}

/// The same text for all descriptions of the same elements in the same places.
#[wasm_bindgen(js_name = describeLayout)]
pub fn describe_layout(info: &str) -> Result<String> {
    Ok(describe(&tensor_info(&parse(info)?)?.without_weights()).to_string())
}

/// The job's output, and the size of each slot that it uses.
#[wasm_bindgen(js_name = describeJob)]
pub fn describe_job(request: &str) -> Result<String> {
    let job = job(&parse(request)?)?;
    let texture = job.output_texture().map(describe_texture);
    Ok(object([
        ("axes", job.axes().into()),
        ("output", describe(job.output())),
        ("outputTexture", texture.into()),
        ("bufferSizes", buffer_sizes(&job)),
    ])
    .to_string())
}

pub fn buffer_sizes(job: &Job) -> Value {
    let mut sizes = object([]);
    for (slot, size) in Slot::ALL.iter().filter_map(|&slot| Some((slot, job.buffer_size(slot)?))) {
        sizes[slot.name()] = size.into();
    }
    sizes
}

fn describe_texture(info: TextureInfo) -> Value {
    let mut described = object([
        ("format", info.format().name().into()),
        ("width", info.width().into()),
        ("height", info.height().into()),
    ]);
    if info.layers() > 1 {
        described["layers"] = info.layers().into();
    }
    if info.has_straight_alpha() {
        described["straightAlpha"] = true.into();
    }
    described
}

#[wasm_bindgen]
pub fn sampling(request: &str) -> Result<String> {
    let axes = job(&parse(request)?)?.sampling()?;
    Ok(axes
        .iter()
        .map(|axis| object([("origin", axis.origin.into()), ("step", axis.step.into())]))
        .collect::<Value>()
        .to_string())
}

#[wasm_bindgen(js_name = windowAt)]
pub fn window_at(request: &str, position: &str) -> Result<String> {
    let sides = job(&parse(request)?)?.window_at(&wholes("position", &parse(position)?)?)?;
    let describe = |side: &wgpu_pooling::WindowSide| {
        object([
            ("start", side.start.into()),
            ("taps", side.taps.into()),
            ("dilation", side.dilation.into()),
            ("padding", side.padding.into()),
        ])
    };
    Ok(sides.iter().map(describe).collect::<Value>().to_string())
}

/// The `[start, end]` pairs of the input that a region of the output needs.
#[wasm_bindgen(js_name = regionInput)]
pub fn region_input(request: &str, ranges: &str) -> Result<String> {
    let region = region(&parse(request)?, &parse(ranges)?)?;
    Ok(region
        .input()
        .iter()
        .map(|range| Value::from([range.start, range.end]))
        .collect::<Value>()
        .to_string())
}

/// Plans a job for a `Target`, with an array of `Placement`s or null; both are in `src/program.ts`.
#[wasm_bindgen]
pub fn program(request: &str, target: &str, placements: &str) -> Result<String> {
    let (job, target) = (job(&parse(request)?)?, self::target(&parse(target)?)?);
    let program = match parse(placements)?.as_array() {
        Some(placements) => {
            Program::placed(&job, &target, &placements.iter().map(placement).collect::<Result<Vec<_>>>()?)?
        }
        None => Program::new(&job, &target)?,
    };
    Ok(describe_program(&program).to_string())
}

pub fn describe_program(program: &Program) -> Value {
    let mut described = object([("scratchSize", program.scratch_size().into())]);
    described["dispatches"] = program.dispatches().iter().map(dispatch).collect();
    described
}

pub fn target(value: &Value) -> Result<Target> {
    let mut target = Target::new(value["class"].as_str().map(str::parse).transpose()?.unwrap_or_default());
    if let Some(family) = value["family"].as_str() {
        target = target.with_family(family.parse()?);
    }
    if !value["width"].is_null() {
        target = target.with_width(whole("width", &value["width"])?);
    }
    if value["compatibilityMode"] == true {
        target = target.in_compatibility_mode();
    }
    if let limits @ Value::Object(_) = &value["limits"] {
        let limit = |name| whole(name, &limits[name]);
        target = target
            .with_max_storage_buffer_binding_size(limit("maxStorageBufferBindingSize")?)
            .with_max_buffer_size(limit("maxBufferSize")?);
    }
    Ok(target)
}

fn placement(value: &Value) -> Result<Placement> {
    let number = |name| whole(name, &value[name]);
    let slot = value["slot"].as_str().unwrap_or_default().parse()?;
    let offset = if value["byteOffset"].is_null() { 0 } else { number("byteOffset")? };
    Ok(Placement::new(slot, number("buffer")?, number("bufferSize")?).with_byte_offset(offset))
}

fn dispatch(dispatch: &Dispatch) -> Value {
    let buffers = dispatch.buffers().into_iter().map(
        |BufferBinding { index, slot, offset, size, writable, .. }| {
            object([
                ("index", index.into()),
                ("slot", slot.name().into()),
                ("offset", offset.into()),
                ("size", size.into()),
                ("writable", writable.into()),
            ])
        },
    );
    let textures = dispatch.textures().into_iter().map(|binding| {
        let mut described = describe_texture(binding.info);
        (described["index"], described["slot"]) = (binding.index.into(), binding.slot.name().into());
        (described["mipLevel"], described["writable"]) = (binding.mip_level.into(), binding.writable.into());
        described
    });
    object([
        ("family", Value::from(dispatch.family().name())),
        ("name", dispatch.name().into()),
        ("wgsl", crate::shaders::wgsl(dispatch).into()),
        ("uniform", dispatch.uniform().into()),
        ("buffers", buffers.collect()),
        ("textures", textures.collect()),
        ("workgroups", dispatch.workgroups().into()),
        ("cost", dispatch.cost().into()),
    ])
}
