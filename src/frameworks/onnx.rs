//! ONNX's pooling operators.

use super::{check_length, checked, norm, required};
use crate::descriptor::values::json_by_name;
use crate::geometry::spatial_sizes;
use crate::names::named_enum;
use crate::{Divisor, Error, Indices, Layout, Padding, PerAxis, Pool, Reduce, Result, Rounding, Window};

named_enum! {
    /// ONNX's operator types.
    #[allow(missing_docs)]
    pub enum OnnxOp for descriptor "op" {
        MaxPool = "MaxPool",
        AveragePool = "AveragePool",
        LpPool = "LpPool",
        GlobalMaxPool = "GlobalMaxPool",
        GlobalAveragePool = "GlobalAveragePool",
        GlobalLpPool = "GlobalLpPool",
    }
}

named_enum! {
    /// ONNX's `auto_pad` attribute.
    pub enum AutoPad for descriptor "auto_pad" {
        /// Use `pads`.
        NotSet = "NOTSET",
        /// [`Padding::Same`].
        SameUpper = "SAME_UPPER",
        /// [`Padding::SameLower`].
        SameLower = "SAME_LOWER",
        /// [`Padding::Valid`].
        Valid = "VALID",
    }
}

json_by_name!(OnnxOp, AutoPad);

parameters! {
    /// The attributes of an ONNX pooling node.
    pub struct Onnx for OnnxOp {
        /// The window.
        kernel_shape(impl Into<Vec<u32>>): Vec<u32> = "kernel_shape",
        /// The default is 1, not the window.
        strides(impl Into<Vec<u32>>): Vec<u32> = "strides",
        /// Every axis's beginning, then every axis's end. The default is 0.
        pads(impl Into<Vec<u32>>): Vec<u32> = "pads",
        /// The default is 1.
        dilations(impl Into<Vec<u32>>): Vec<u32> = "dilations",
        /// The default is `NOTSET`.
        auto_pad(AutoPad): AutoPad = "auto_pad",
        /// The default is false.
        ceil_mode(bool): bool = "ceil_mode",
        /// The default is false.
        count_include_pad(bool): bool = "count_include_pad",
        /// 0 for row-major indices, the default, or 1 for column-major.
        storage_order(u32): u32 = "storage_order",
        /// The power of an `LpPool`. The default is 2.
        p(u32): u32 = "p",
        /// Not an attribute: whether a `MaxPool` node has its second output, `Indices`.
        indices(bool): bool = "indices",
    }
}

impl Onnx {
    /// The descriptor for an input of this shape, `[N, C, ...]`.
    pub fn to_pool(&self, input_shape: &[usize]) -> Result<Pool> {
        let rank = spatial_sizes(input_shape, Layout::ChannelsFirst)?.len();
        let lp = norm(self.p.unwrap_or(2) as f32);
        let global = |reduce, keys| self.only(keys).map(|()| Pool::new(reduce, Window::Global));
        let pool = match self.op {
            OnnxOp::MaxPool => {
                let indices = match self.storage_order.unwrap_or(0) {
                    0 => Indices::Tensor,
                    1 => Indices::TensorColumnMajor,
                    other => {
                        return Err(Error::descriptor("storage_order", format!("{other} is not 0 or 1")));
                    }
                };
                let pool = self.sliding(Reduce::Max, rank, &["storage_order", "indices"])?;
                Pool { indices: (self.indices == Some(true)).then_some(indices), ..pool }
            }
            OnnxOp::AveragePool => {
                let divisor =
                    if self.count_include_pad == Some(true) { Divisor::Padded } else { Divisor::Valid };
                self.sliding(Reduce::Avg, rank, &["count_include_pad"])?.divisor(divisor)
            }
            OnnxOp::LpPool => self.sliding(lp, rank, &["p"])?,
            OnnxOp::GlobalMaxPool => global(Reduce::Max, &[])?,
            OnnxOp::GlobalAveragePool => global(Reduce::Avg, &[])?,
            OnnxOp::GlobalLpPool => global(lp, &["p"])?,
        };
        let names = [
            ("window", "kernel_shape"),
            ("stride", "strides"),
            ("dilation", "dilations"),
            ("padding", "pads"),
            ("reduce", "p"),
        ];
        checked(pool, input_shape, &names)
    }

    fn sliding(&self, reduce: Reduce, rank: usize, own_keys: &[&str]) -> Result<Pool> {
        self.only(
            &[&["kernel_shape", "strides", "pads", "dilations", "auto_pad", "ceil_mode"], own_keys].concat(),
        )?;
        check_length("kernel_shape", self.kernel_shape.as_ref(), rank)?;
        check_length("strides", self.strides.as_ref(), rank)?;
        check_length("dilations", self.dilations.as_ref(), rank)?;
        check_length("pads", self.pads.as_ref(), 2 * rank)?;

        let pairs = |pads: &Vec<u32>| (0..rank).map(|axis| [pads[axis], pads[rank + axis]]).collect();
        let padding = match self.auto_pad.unwrap_or(AutoPad::NotSet) {
            AutoPad::NotSet => self.pads.as_ref().map(|pads| Padding::Explicit(PerAxis::Each(pairs(pads)))),
            auto if self.pads.iter().flatten().any(|&pad| pad > 0) => {
                return Err(Error::descriptor("pads", format!("they can't be given with auto_pad {auto}")));
            }
            AutoPad::SameUpper => Some(Padding::Same),
            AutoPad::SameLower => Some(Padding::SameLower),
            AutoPad::Valid => Some(Padding::Valid),
        };
        Ok(Pool {
            stride: Some(self.strides.clone().map_or(PerAxis::All(1), PerAxis::Each)),
            dilation: self.dilations.clone().map(PerAxis::Each),
            padding,
            rounding: (self.ceil_mode == Some(true)).then_some(Rounding::Ceil),
            ..Pool::new(reduce, required(self.op, "kernel_shape", &self.kernel_shape)?)
        })
    }
}
