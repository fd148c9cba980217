//! Everything that needs no device.

use serde_json::Value;
use wasm_bindgen::prelude::wasm_bindgen;
use wgpu_pooling::frameworks::{Onnx, PyTorch, WebNn};
use wgpu_pooling::{Dispatch, Footprint, Mipmaps, Placement, Pool, Program, Target};

use crate::error::Result;
use crate::json::{object, parse};
use crate::request::{
    check_layout_of, info_of_data, job, region, tensor_info, texture_info, whole, wholes, written_op,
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

#[wasm_bindgen(js_name = roisFromOnnx)]
pub fn rois_from_onnx(node: &str) -> Result<String> {
    Ok(Onnx::try_from(parse(node)?)?.to_rois()?.to_json())
}

#[wasm_bindgen]
pub fn slice(request: &str) -> Result<String> {
    let request = parse(request)?;
    let range = whole("slice", &request["start"])?..whole("slice", &request["end"])?;
    Ok(Value::from(&tensor_info(&request["info"])?.slice(whole("slice", &request["axis"])?, range)?)
        .to_string())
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

#[wasm_bindgen(js_name = describeJob)]
pub fn describe_job(request: &str) -> Result<String> {
    Ok(Value::from(&job(&parse(request)?)?).to_string())
}

/// The `Way` of `src/gpu/mipmaps.ts`, or null if there is nothing to do. `op` is null or has the reduction.
#[wasm_bindgen]
pub fn mipmaps(base: &str, levels: u32, usage: u32, op: &str) -> Result<String> {
    let op = Some(parse(op)?).filter(|op| !op.is_null()).map(Pool::try_from).transpose()?;
    let mipmaps = Mipmaps::new(texture_info(&parse(base)?)?, levels, usage, op.map(|op| op.get_reduce()))?;
    let describe = |mipmaps: Mipmaps| {
        object([
            ("route", mipmaps.route().name().into()),
            ("op", mipmaps.job().op().to_json().into()),
            ("first", mipmaps.job().output_texture().into()),
            ("wgsl", mipmaps.wgsl().into()),
            ("bytesPerRow", (0..levels).map(|level| mipmaps.bytes_per_row(level)).collect()),
        ])
    };
    Ok(Value::from(mipmaps.map(describe)).to_string())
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
    let program = match self::placements(placements)? {
        Some(placements) => Program::placed(&job, &target, &placements)?,
        None => Program::new(&job, &target)?,
    };
    Ok(describe_program(&program).to_string())
}

/// The same, for `src/runtime`.
#[wasm_bindgen]
pub fn prebuild(request: &str, target: &str, placements: &str) -> Result<String> {
    let (job, target) = (job(&parse(request)?)?, self::target(&parse(target)?)?);
    Ok(Program::prebuild(&job, &target, self::placements(placements)?.as_deref())?)
}

pub fn describe_program(program: &Program) -> Value {
    let with_text = |dispatch: &Dispatch| {
        let mut described = Value::from(dispatch);
        described["wgsl"] = crate::shaders::wgsl(dispatch).into();
        described
    };
    let mut described = object([("scratchSize", program.scratch_size().into())]);
    described["dispatches"] = program.dispatches().iter().map(with_text).collect();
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

fn placements(json: &str) -> Result<Option<Vec<Placement>>> {
    parse(json)?.as_array().map(|placements| placements.iter().map(placement).collect()).transpose()
}
