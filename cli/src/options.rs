//! Flags that several commands share.

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wgpu_pooling::frameworks::{Onnx, PyTorch, WebNn};
use wgpu_pooling::{PerAxis, Pool, Quantization, Scalar, TensorInfo};

/// Parses one of an enum's names, and lists them in the help.
pub fn one_of<T>(all: impl IntoIterator<Item = &'static T>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = wgpu_pooling::Error> + Display + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.into_iter().map(T::to_string)).try_map(|name| name.parse())
}

#[derive(Args, Default)]
#[group(required = true, multiple = false)]
pub struct Operation {
    /// The descriptor, such as '{"reduce":"max","window":3,"stride":2}'.
    #[arg(long, value_name = "JSON")]
    op: Option<String>,
    /// A PyTorch module, such as '{"op":"MaxPool2d","kernel_size":3,"ceil_mode":true}'.
    #[arg(long, value_name = "JSON")]
    pytorch: Option<String>,
    /// An ONNX node, such as '{"op":"AveragePool","kernel_shape":[3,3]}'.
    #[arg(long, value_name = "JSON")]
    onnx: Option<String>,
    /// A WebNN operation, such as '{"op":"maxPool2d","windowDimensions":[3,3]}'.
    #[arg(long, value_name = "JSON")]
    webnn: Option<String>,
}

impl Operation {
    pub fn is_given(&self) -> bool {
        [&self.op, &self.pytorch, &self.onnx, &self.webnn].iter().any(|json| json.is_some())
    }

    /// The descriptor for a tensor that has this shape before it is pooled.
    pub fn pool(&self, shape: &[usize]) -> Result<Pool> {
        Ok(match self {
            Self { pytorch: Some(json), .. } => PyTorch::from_json(json)?.to_pool(shape)?,
            Self { onnx: Some(json), .. } => Onnx::from_json(json)?.to_pool(shape)?,
            Self { webnn: Some(json), .. } => WebNn::from_json(json)?.to_pool(shape)?,
            Self { op, .. } => Pool::from_json(op.as_deref().unwrap_or_default())?,
        })
    }
}

/// What a `.npy` file can't say about its tensor.
#[derive(Args, Default)]
pub struct ViewFlags {
    /// An integer input's scale: each element stands for (element - zero point) * scale.
    #[arg(long)]
    scale: Option<f32>,
    /// An integer input's zero point.
    #[arg(long, allow_negative_numbers = true)]
    zero_point: Option<i32>,
    /// Use only this part of an axis of the input, such as 1=0..16. May be repeated.
    #[arg(long, value_name = "AXIS=START..END")]
    slice: Vec<Slice>,
}

impl ViewFlags {
    pub fn apply(&self, mut info: TensorInfo) -> Result<TensorInfo> {
        if self.scale.is_some() || self.zero_point.is_some() {
            info = info.with_quantization(Quantization::new(
                self.scale.unwrap_or(1.0),
                self.zero_point.unwrap_or(0),
            ));
        }
        Slice::apply_all(&self.slice, info)
    }
}

#[derive(Clone)]
pub struct Slice(usize, Range<usize>);

impl Slice {
    pub fn apply_all(slices: &[Self], info: TensorInfo) -> Result<TensorInfo> {
        Ok(slices.iter().try_fold(info, |info, Self(axis, range)| info.slice(*axis, range.clone()))?)
    }
}

impl FromStr for Slice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (axis, range) = text.split_once('=').context("expected AXIS=START..END")?;
        let (start, end) = range.split_once("..").context("expected AXIS=START..END")?;
        let number =
            |text: &str| text.trim().parse().context("expected AXIS=START..END, all three as numbers");
        Ok(Self(number(axis)?, number(start)?..number(end)?))
    }
}

/// Sizes written as `1,3,8,8`, `1x3x8x8` or, as Python prints them, `(1, 3, 8, 8)`.
#[derive(Clone)]
pub struct Sizes<T>(pub Vec<T>);

impl<T: FromStr> FromStr for Sizes<T> {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let sizes = text.trim_matches(['(', ')', '[', ']', ' ']).split([',', 'x']).map(str::trim);
        let parse = |size: &str| {
            size.parse().ok().with_context(|| format!("\"{size}\" is not a whole number in range"))
        };
        sizes.map(parse).collect::<Result<_>>().map(Self)
    }
}

/// An integer of 64 bits stays exact.
pub fn scalar(text: &str) -> Result<Scalar> {
    let whole = text.parse::<u64>().map(Scalar::from).or(text.parse::<i64>().map(Scalar::from));
    whole.or(text.parse::<f64>().map(Scalar::from)).context("expected a number")
}

pub fn per_axis(Sizes(sizes): Sizes<u32>) -> PerAxis {
    if let [all] = sizes[..] { all.into() } else { sizes.into() }
}
