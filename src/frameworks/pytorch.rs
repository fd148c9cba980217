//! `torch.nn`'s pooling modules.

use serde_json::Value;

use super::{check_length, checked, norm, required};
use crate::descriptor::values::{Json, json_by_name};
use crate::geometry::spatial_sizes;
use crate::names::named_enum;
use crate::{Divisor, Error, Indices, Layout, Padding, PerAxis, Pool, Reduce, Result, Rounding, Window};

named_enum! {
    /// The modules of `torch.nn`.
    #[allow(missing_docs)]
    pub enum PyTorchOp for descriptor "op" {
        MaxPool1d = "MaxPool1d",
        MaxPool2d = "MaxPool2d",
        MaxPool3d = "MaxPool3d",
        AvgPool1d = "AvgPool1d",
        AvgPool2d = "AvgPool2d",
        AvgPool3d = "AvgPool3d",
        LpPool1d = "LPPool1d",
        LpPool2d = "LPPool2d",
        LpPool3d = "LPPool3d",
        AdaptiveMaxPool1d = "AdaptiveMaxPool1d",
        AdaptiveMaxPool2d = "AdaptiveMaxPool2d",
        AdaptiveMaxPool3d = "AdaptiveMaxPool3d",
        AdaptiveAvgPool1d = "AdaptiveAvgPool1d",
        AdaptiveAvgPool2d = "AdaptiveAvgPool2d",
        AdaptiveAvgPool3d = "AdaptiveAvgPool3d",
    }
}

json_by_name!(PyTorchOp);

parameters! {
    /// The arguments of a `torch.nn` pooling module.
    pub struct PyTorch for PyTorchOp {
        /// The window.
        kernel_size(impl Into<PerAxis>): PerAxis = "kernel_size",
        /// The default is `kernel_size`.
        stride(impl Into<PerAxis>): PerAxis = "stride",
        /// On both sides. The default is 0.
        padding(impl Into<PerAxis>): PerAxis = "padding",
        /// The default is 1.
        dilation(impl Into<PerAxis>): PerAxis = "dilation",
        /// The default is false.
        ceil_mode(bool): bool = "ceil_mode",
        /// The default is false.
        return_indices(bool): bool = "return_indices",
        /// The default is true.
        count_include_pad(bool): bool = "count_include_pad",
        /// Replaces the divisor.
        divisor_override(u32): u32 = "divisor_override",
        /// The power of an `LPPool`.
        norm_type(f64): f64 = "norm_type",
        /// An adaptive module's output size. `None` keeps an axis as it is.
        output_size(impl Into<OutputSize>): OutputSize = "output_size",
    }
}

/// An adaptive module's output size. Made with `into` from a number, an array of numbers, or an
/// array of options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputSize(PerAxis<Option<u32>>);

impl<T: Into<PerAxis>> From<T> for OutputSize {
    fn from(size: T) -> Self {
        Self(size.into().map(Some))
    }
}

impl<const N: usize> From<[Option<u32>; N]> for OutputSize {
    fn from(size: [Option<u32>; N]) -> Self {
        Self(size.into())
    }
}

impl Json for OutputSize {
    fn expected() -> String {
        PerAxis::<Option<u32>>::expected()
    }

    fn read(value: &Value) -> Option<Self> {
        PerAxis::read(value).map(Self)
    }

    fn write(&self) -> Value {
        self.0.write()
    }
}

impl PyTorch {
    /// The descriptor for an input of this shape, `[N, C, ...]`.
    pub fn to_pool(&self, input_shape: &[usize]) -> Result<Pool> {
        let (kind, rank) = self.op.name().split_once("Pool").expect("every module is named so");
        let sizes = spatial_sizes(input_shape, Layout::ChannelsFirst)?;
        if rank != format!("{}d", sizes.len()) {
            let reason = format!(
                "{} needs {rank} data after a batch and a channel axis, not {input_shape:?}",
                self.op
            );
            return Err(Error::tensor("shape", reason));
        }
        let mut pool = match kind {
            "Max" => self.sliding(Reduce::Max, &["padding", "dilation", "return_indices"])?,
            "Avg" => {
                let counted =
                    if self.count_include_pad == Some(false) { Divisor::Valid } else { Divisor::Padded };
                let keys = ["padding", "count_include_pad", "divisor_override"];
                let pool = self.sliding(Reduce::Avg, if rank == "1d" { &keys[..2] } else { &keys })?;
                pool.divisor(self.divisor_override.map_or(counted, Divisor::Fixed))
            }
            "LP" => self.sliding(norm(required(self.op, "norm_type", &self.norm_type)?), &["norm_type"])?,
            "AdaptiveMax" => self.adaptive(Reduce::Max, &sizes, &["output_size", "return_indices"])?,
            _ => self.adaptive(Reduce::Avg, &sizes, &["output_size"])?,
        };
        pool.indices = (self.return_indices == Some(true)).then_some(Indices::Plane);
        let window = if self.output_size.is_some() { "output_size" } else { "kernel_size" };
        checked(
            pool,
            input_shape,
            &[("window", window), ("divisor", "divisor_override"), ("reduce", "norm_type")],
        )
    }

    fn sliding(&self, reduce: Reduce, own_keys: &[&str]) -> Result<Pool> {
        self.only(&[&["kernel_size", "stride", "ceil_mode"], own_keys].concat())?;
        let window = required(self.op, "kernel_size", &self.kernel_size)?;
        Ok(Pool {
            stride: self.stride.as_ref().and_then(broadcast),
            dilation: self.dilation.as_ref().and_then(broadcast),
            padding: self.padding.as_ref().and_then(broadcast).map(Padding::from),
            rounding: (self.ceil_mode == Some(true)).then_some(Rounding::Ceil),
            ..Pool::new(reduce, broadcast(&window).unwrap_or(window))
        })
    }

    fn adaptive(&self, reduce: Reduce, sizes: &[u32], keys: &[&str]) -> Result<Pool> {
        self.only(keys)?;
        let wanted = match required(self.op, "output_size", &self.output_size)?.0 {
            PerAxis::All(size) => vec![size; sizes.len()],
            PerAxis::Each(each) => each,
        };
        check_length("output_size", Some(&wanted), sizes.len())?;
        let size: Vec<_> = wanted.iter().zip(sizes).map(|(wanted, &size)| wanted.unwrap_or(size)).collect();
        Ok(Pool::new(reduce, Window::adaptive(size)))
    }
}

/// PyTorch takes a list of one value for every axis, and an empty list for the default.
fn broadcast(values: &PerAxis) -> Option<PerAxis> {
    match values.values() {
        [] => None,
        [all] => Some(PerAxis::All(*all)),
        _ => Some(values.clone()),
    }
}
