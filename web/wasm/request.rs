//! Tensors and jobs as JavaScript describes them.

use std::str::FromStr;

use serde_json::Value;
use wgpu_pooling::external::{from_value, object, read_quantization, write_quantization};
use wgpu_pooling::{Error, Job, Layout, Peaks, Pool, Region, TensorInfo, TextureInfo};

use crate::error::{Failure, Result};
use crate::json::parse;

pub fn whole<T: TryFrom<u64>>(field: &str, value: &Value) -> Result<T> {
    let number = value.as_u64().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| {
        Failure::new("tensor", format_args!("invalid {field}: {value} is not a whole number in range"))
    })
}

pub fn wholes<T: TryFrom<u64>>(field: &str, value: &Value) -> Result<Vec<T>> {
    let values = value
        .as_array()
        .ok_or_else(|| Failure::new("tensor", format_args!("invalid {field}: {value} is not an array")))?;
    values.iter().map(|value| whole(field, value)).collect()
}

/// An element type, a texel format or the like.
fn named<T: FromStr<Err = Error>>(value: &Value) -> Result<T> {
    Ok(value.as_str().unwrap_or("undefined").parse()?)
}

fn texture_info(value: &Value) -> Result<TextureInfo> {
    let side = |name| whole(name, &value[name]);
    let layers = if value["layers"].is_null() { 1 } else { side("layers")? };
    Ok(TextureInfo::new(named(&value["format"])?, side("width")?, side("height")?).with_layers(layers))
}

pub fn tensor_info(value: &Value) -> Result<TensorInfo> {
    let mut info = TensorInfo::new(named(&value["dtype"])?, wholes("shape", &value["shape"])?);
    if !value["strides"].is_null() {
        info = info.with_strides(wholes("strides", &value["strides"])?);
    }
    if !value["offset"].is_null() {
        info = info.with_offset(whole("offset", &value["offset"])?);
    }
    if !value["quantization"].is_null() {
        info = info.with_quantization(
            read_quantization(&value["quantization"]).map_err(|error| Failure::new("tensor", error))?,
        );
    }
    info.validate()?;
    Ok(info)
}

/// The description of data with `length` elements. Only a view may leave some of them over.
pub fn info_of_data(value: &Value, length: usize) -> Result<TensorInfo> {
    let info = tensor_info(value)?;
    let is_view = !(value["strides"].is_null() && value["offset"].is_null());
    let (shape, needed) = (info.shape(), info.buffer_len());
    if needed > length as u64 || (needed < length as u64 && !is_view) {
        return Err(Failure::new(
            "tensor",
            format_args!("invalid shape: {shape:?} needs {needed} elements, but the data has {length}"),
        ));
    }
    Ok(info)
}

pub fn describe(info: &TensorInfo) -> Value {
    let mut entries = vec![("dtype", info.dtype().name().into()), ("shape", info.shape().into())];
    let dense = TensorInfo::new(info.dtype(), info.shape());
    if (info.strides(), info.offset()) != (dense.strides(), 0) {
        entries.extend([("strides", info.strides().into()), ("offset", info.offset().into())]);
    }
    if let Some(quantization) = info.quantization() {
        entries.push(("quantization", write_quantization(quantization)));
    }
    object(entries)
}

/// The descriptor of a `JobRequest`, which none of the request's tensors may contradict.
pub fn descriptor(request: &Value) -> Result<Pool> {
    let op: Pool = from_value(parse(request["op"].as_str().unwrap_or_default())?)?;
    ["input", "gradient", "output"]
        .iter()
        .try_for_each(|key| check_layout(op.get_layout(), &request[key]))?;
    Ok(op)
}

/// The same, of a request for peaks.
pub fn search(request: &Value) -> Result<Peaks> {
    let peaks: Peaks = from_value(parse(request["op"].as_str().unwrap_or_default())?)?;
    check_layout(peaks.get_layout(), &request["input"])?;
    Ok(peaks)
}

/// A tensor's layout may also have one of the names that other libraries use. Any other text isn't ours to judge.
pub fn check_layout(used: Layout, tensor: &Value) -> Result<()> {
    let stated = match tensor["layout"].as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("channelsfirst" | "ncw" | "nchw" | "ncdhw") => Layout::ChannelsFirst,
        Some("channelslast" | "nwc" | "nhwc" | "ndhwc") => Layout::ChannelsLast,
        _ => return Ok(()),
    };
    if stated == used {
        return Ok(());
    }
    let reason = format_args!(
        "invalid layout: the tensor's is {stated}, but the descriptor's is {used}; give the descriptor layout: \"{stated}\""
    );
    Err(Failure::new("tensor", reason))
}

/// A `JobRequest` of `src/job.ts`.
pub fn job(request: &Value) -> Result<Job> {
    let op = || descriptor(request);
    let (input, texture) = (|| tensor_info(&request["input"]), |key: &str| texture_info(&request[key]));
    let mut job = match request["call"].as_str() {
        Some("backward") => Job::backward(&op()?, &input()?, &tensor_info(&request["gradient"])?)?,
        Some("unpool") => Job::unpool(&op()?, &input()?, &wholes("shape", &request["shape"])?)?,
        Some("texture") => Job::from_texture(&op()?, texture("texture")?)?,
        Some("pyramid") => Job::pyramid(op()?.get_reduce(), texture("texture")?, texture("firstLevel")?)?,
        Some("minMaxPyramid") => Job::min_max_pyramid(texture("texture")?, texture("firstLevel")?)?,
        Some("peaks") => Job::peaks(&search(request)?, &input()?)?,
        _ => Job::forward(&op()?, &input()?)?,
    };
    if !request["outputFormat"].is_null() {
        let format = named(&request["outputFormat"])?;
        job = match &request["paint"] {
            Value::Null => job.with_output_texture(format)?,
            paint => job.with_output_texture_as(format, named(paint)?)?,
        };
    }
    if !request["levels"].is_null() {
        job = job.with_level_count(whole("levels", &request["levels"])?)?;
    }
    if request["savedIndices"] == true {
        job = job.with_saved_indices()?;
    }
    if !request["output"].is_null() {
        job = job.with_output(&tensor_info(&request["output"])?)?;
    }
    Ok(job)
}

/// The region of a `JobRequest`'s output that a list of `[start, end]` pairs names.
pub fn region(request: &Value, ranges: &Value) -> Result<Region> {
    let range = |pair: &Value| Ok(whole("region", &pair[0])?..whole("region", &pair[1])?);
    let ranges: Vec<_> = ranges.as_array().into_iter().flatten().map(range).collect::<Result<_>>()?;
    Ok(job(request)?.region(&ranges)?)
}
