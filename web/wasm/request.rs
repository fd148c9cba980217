//! Tensors and jobs as JavaScript describes them.

use std::str::FromStr;

use serde_json::Value;
use wgpu_pooling::{
    Convention, Error, Job, Layout, Pool, Pyramid, Quantization, Region, TensorInfo, TextureInfo,
};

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

pub fn texture_info(value: &Value) -> Result<TextureInfo> {
    let side = |name| whole(name, &value[name]);
    let optional = |name| (!value[name].is_null()).then(|| side(name)).transpose();
    let (format, width, height) = (named(&value["format"])?, side("width")?, side("height")?);
    let info = match value["external"] == true {
        true => TextureInfo::external(width, height).with_format(format),
        false => TextureInfo::new(format, width, height),
    };
    let info = info
        .with_layers(optional("layers")?.unwrap_or(1))
        .with_samples(optional("sampleCount")?.unwrap_or(1));
    let info = optional("depth")?.into_iter().fold(info, TextureInfo::with_depth);
    Ok(if value["straightAlpha"] == true { info.with_straight_alpha() } else { info })
}

fn convention(value: &Value) -> Result<Convention> {
    match value.as_array() {
        None if value.is_null() || value == "tensor" => Ok(Convention::Tensor),
        None if value == "array" => Ok(Convention::Array),
        Some(names) if names.iter().all(Value::is_string) => {
            Ok(Convention::named(names.iter().filter_map(Value::as_str)))
        }
        _ => {
            let reason = format_args!(
                r#"invalid convention: {value} is not "tensor", "array" or a name for each axis"#
            );
            Err(Failure::new("tensor", reason))
        }
    }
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
            Quantization::try_from(value["quantization"].clone())
                .map_err(|error| Failure::new("tensor", error))?,
        );
    }
    info = info.with_convention(convention(&value["convention"])?);
    info.validate()?;
    match &value["weights"] {
        Value::Null => Ok(info),
        weights => Ok(info.with_weights(&tensor_info(weights)?)?),
    }
}

/// The description of data with `length` elements, apart from any weights. Only a view may leave some of them over.
pub fn info_of_data(value: &Value, length: usize) -> Result<TensorInfo> {
    let info = tensor_info(value)?.without_weights();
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

/// The descriptor of a `JobRequest`, as the caller wrote it.
pub fn written_op(request: &Value) -> Result<Value> {
    parse(request["op"].as_str().unwrap_or_default())
}

/// The same, as any kind of descriptor. None of the request's tensors may contradict it.
pub fn descriptor<T: TryFrom<Value, Error = Error>>(request: &Value) -> Result<T> {
    let op = written_op(request)?;
    let descriptor = T::try_from(op.clone())?;
    ["input", "gradient", "output"].iter().try_for_each(|key| check_layout_of(&op, &request[key]))?;
    Ok(descriptor)
}

/// A tensor's layout may also have one of the names that other libraries use. Any other text isn't ours to judge.
pub fn check_layout_of(op: &Value, tensor: &Value) -> Result<()> {
    let used: Layout = op["layout"].as_str().map(str::parse).transpose()?.unwrap_or_default();
    let stated = match tensor["layout"].as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("channelsfirst" | "ncw" | "nchw" | "ncdhw") => Layout::ChannelsFirst,
        Some("channelslast" | "nwc" | "nhwc" | "ndhwc") => Layout::ChannelsLast,
        _ => return Ok(()),
    };
    if stated == used || !op["axes"].is_null() {
        return Ok(());
    }
    let reason = format_args!(
        "invalid layout: the tensor's is {stated}, but the descriptor's is {used}; give the descriptor layout: \"{stated}\""
    );
    Err(Failure::new("tensor", reason))
}

/// The steps of a chain that come after a `JobRequest`'s own.
pub fn following(request: &Value) -> Result<Vec<Pool>> {
    let step = |text: &Value| Ok(Pool::try_from(parse(text.as_str().unwrap_or_default())?)?);
    request["following"].as_array().into_iter().flatten().map(step).collect()
}

/// What a `JobRequest` takes an input of this rank for.
pub fn input_convention(request: &Value, rank: usize) -> Result<Convention> {
    match &request["input"]["convention"] {
        Value::Null if request["call"] == "array" => Ok(Convention::unnamed(rank)),
        stated => convention(stated),
    }
}

/// A `JobRequest` of `src/job.ts`.
pub fn job(request: &Value) -> Result<Job> {
    let (op, texture) = (|| descriptor::<Pool>(request), |key: &str| texture_info(&request[key]));
    let input = || -> Result<_> {
        let info = tensor_info(&request["input"])?;
        Ok(info.clone().with_convention(input_convention(request, info.shape().len())?))
    };
    let mut job = match request["call"].as_str() {
        Some("backward") => Job::backward(&op()?, &input()?, &tensor_info(&request["gradient"])?)?,
        Some("unpool") => Job::unpool(&op()?, &input()?, &wholes("shape", &request["shape"])?)?,
        Some("texture") => Job::from_texture(&op()?, texture("texture")?)?,
        Some("pyramid") => Job::pyramid(op()?.get_reduce(), texture("texture")?, texture("firstLevel")?)?,
        Some("minMaxPyramid") => Job::min_max_pyramid(texture("texture")?, texture("firstLevel")?)?,
        Some("peaks") => Job::peaks(&descriptor(request)?, &input()?)?,
        Some("rois") => {
            let items = request.get("batchIndices").map(tensor_info).transpose()?;
            Job::rois(&descriptor(request)?, &input()?, &tensor_info(&request["boxes"])?, items.as_ref())?
        }
        _ => Job::forward(&op()?, &input()?)?,
    };
    job = following(request)?.iter().try_fold(job, |job, step| job.followed_by(step))?;
    if !request["outputFormat"].is_null() {
        let format = named(&request["outputFormat"])?;
        job = match &request["paint"] {
            Value::Null => job.with_output_texture(format)?,
            paint => job.with_output_texture_as(format, named(paint)?)?,
        };
    }
    if let Some(range) = request.get("paintedRange") {
        let [low, high] = [0, 1].map(|end| range[end].as_f64().unwrap_or(f64::NAN));
        job = job.with_painted_range(low, high)?;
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

/// Every job that a host call runs.
pub fn jobs(request: &Value) -> Result<Vec<Job>> {
    match request["call"].as_str() {
        Some("levels") => Ok(descriptor::<Pyramid>(request)?.jobs(&tensor_info(&request["input"])?)?),
        _ => Ok(vec![job(request.get("whole").unwrap_or(request))?]),
    }
}

/// The region of a `JobRequest`'s output that a list of `[start, end]` pairs names.
pub fn region(request: &Value, ranges: &Value) -> Result<Region> {
    let range = |pair: &Value| Ok(whole("region", &pair[0])?..whole("region", &pair[1])?);
    let ranges: Vec<_> = ranges.as_array().into_iter().flatten().map(range).collect::<Result<_>>()?;
    Ok(job(request)?.region(&ranges)?)
}
