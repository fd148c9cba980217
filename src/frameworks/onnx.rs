//! ONNX's pooling operators.

use super::{check_length, checked, norm, required};
use crate::descriptor::values::json_by_name;
use crate::geometry::spatial_sizes;
use crate::names::named_enum;
use crate::{Divisor, Error, Indices, Layout, Padding, PerAxis, Pool, Reduce, Result, Rounding, Window};
use crate::{RoiMethod, Rois};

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
        MaxUnpool = "MaxUnpool",
        RoiAlign = "RoiAlign",
        MaxRoiPool = "MaxRoiPool",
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

named_enum! {
    /// The `mode` of a `RoiAlign`.
    pub enum RoiMode for descriptor "mode" {
        /// [`RoiMethod::Align`].
        Avg = "avg",
        /// [`RoiMethod::AlignMaxCorner`].
        Max = "max",
    }
}

named_enum! {
    /// Its `coordinate_transformation_mode`.
    pub enum CoordinateMode for descriptor "coordinate_transformation_mode" {
        /// The boxes are [`aligned`](Rois::aligned).
        HalfPixel = "half_pixel",
        /// They aren't.
        OutputHalfPixel = "output_half_pixel",
    }
}

json_by_name!(OnnxOp, AutoPad, RoiMode, CoordinateMode);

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
        /// The default is `avg`.
        mode(RoiMode): RoiMode = "mode",
        /// The default is `half_pixel`. A node from before opset 16 means `output_half_pixel`.
        coordinate_transformation_mode(CoordinateMode): CoordinateMode = "coordinate_transformation_mode",
        /// The default is 1.
        output_height(u32): u32 = "output_height",
        /// The default is 1.
        output_width(u32): u32 = "output_width",
        /// The default is 0, which is a sample for each element.
        sampling_ratio(u32): u32 = "sampling_ratio",
        /// The default is 1.
        spatial_scale(f32): f32 = "spatial_scale",
        /// The height and the width of a `MaxRoiPool`'s result.
        pooled_shape(impl Into<Vec<u32>>): Vec<u32> = "pooled_shape",
        /// Not an attribute: whether a `MaxPool` node has its second output, `Indices`.
        indices(bool): bool = "indices",
        /// Not an attribute: a `MaxUnpool` node's optional third input, the whole shape of its result.
        output_shape(impl Into<Vec<u32>>): Vec<u32> = "output_shape",
    }
}

impl Onnx {
    /// The descriptor for an input of this shape, `[N, C, ...]`. The nodes that need
    /// [`to_unpool`](Self::to_unpool) or [`to_rois`](Self::to_rois) are refused.
    pub fn to_pool(&self, input_shape: &[usize]) -> Result<Pool> {
        let rank = spatial_sizes(input_shape, Layout::ChannelsFirst)?.len();
        let lp = norm(self.p.unwrap_or(2).into());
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
            OnnxOp::MaxUnpool => {
                let reason = "MaxUnpool doesn't pool. Unpool with the MaxPool node that it undoes and \
                              \"indices\": true, or in Rust with Onnx::to_unpool";
                return Err(Error::descriptor("op", reason));
            }
            OnnxOp::RoiAlign | OnnxOp::MaxRoiPool => {
                let reason = format!(
                    "{} pools boxes, so it takes Onnx::to_rois, or roisFromOnnx in JavaScript",
                    self.op
                );
                return Err(Error::descriptor("op", reason));
            }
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

    /// The descriptor of a `RoiAlign` or a `MaxRoiPool` node, whose inputs [`Job::rois`](crate::Job::rois) takes as they are.
    pub fn to_rois(&self) -> Result<Rois> {
        let rois = match self.op {
            OnnxOp::RoiAlign => {
                let keys = [
                    "mode",
                    "coordinate_transformation_mode",
                    "output_height",
                    "output_width",
                    "sampling_ratio",
                    "spatial_scale",
                ];
                self.only(&keys)?;
                let method = if self.mode == Some(RoiMode::Max) {
                    RoiMethod::AlignMaxCorner
                } else {
                    RoiMethod::Align
                };
                Rois::new(method, [self.output_height, self.output_width].map(|side| side.unwrap_or(1)))
                    .sampling_ratio(self.sampling_ratio.unwrap_or(0))
                    .aligned(self.coordinate_transformation_mode != Some(CoordinateMode::OutputHalfPixel))
            }
            OnnxOp::MaxRoiPool => {
                self.only(&["pooled_shape", "spatial_scale"])?;
                check_length("pooled_shape", self.pooled_shape.as_ref(), 2)?;
                Rois::new(RoiMethod::Max, required(self.op, "pooled_shape", &self.pooled_shape)?)
            }
            other => {
                return Err(Error::descriptor(
                    "op",
                    format!("only RoiAlign and MaxRoiPool pool boxes, not {other}"),
                ));
            }
        };
        Ok(rois.spatial_scale(self.spatial_scale.unwrap_or(1.0)))
    }

    /// The descriptor and the shape with which [`Pooler::unpool`](crate::Pooler::unpool) does what
    /// a `MaxUnpool` node does to values of this shape, `[N, C, ...]`.
    ///
    /// The shape is the node's `output_shape`, which must pool to the values' shape. Without one it
    /// is the shape that ONNX infers, in which the last window ends with the padding.
    ///
    /// ```
    /// use wgpu_pooling::frameworks::{Onnx, OnnxOp};
    /// use wgpu_pooling::{Pooler, TensorView};
    ///
    /// let node = Onnx::new(OnnxOp::MaxUnpool).kernel_shape([2]).strides([2]);
    /// let (op, shape) = node.to_unpool(&[1, 1, 2])?;
    /// let values = TensorView::new(&[5.0_f32, 6.0], [1, 1, 2])?;
    /// let unpooled = Pooler::new_blocking()?.unpool_blocking(&op, values, &[1, 2], &shape)?;
    /// assert_eq!(unpooled.values.as_slice::<f32>()?, [0.0, 5.0, 6.0, 0.0]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn to_unpool(&self, values_shape: &[usize]) -> Result<(Pool, Vec<usize>)> {
        if self.op != OnnxOp::MaxUnpool {
            return Err(Error::descriptor("op", format!("only MaxUnpool unpools, not {}", self.op)));
        }
        self.only(&["kernel_shape", "strides", "pads", "output_shape"])?;
        let sizes = spatial_sizes(values_shape, Layout::ChannelsFirst)?;
        self.check_lengths(sizes.len())?;
        check_length("output_shape", self.output_shape.as_ref(), values_shape.len())?;
        let kernel_shape = required(self.op, "kernel_shape", &self.kernel_shape)?;

        let shape = match &self.output_shape {
            Some(given) => given.iter().map(|&size| size as usize).collect(),
            None => [&values_shape[..2], &self.unpooled_sizes(&kernel_shape, &sizes)?].concat(),
        };
        let undone = Self { op: OnnxOp::MaxPool, indices: Some(true), output_shape: None, ..self.clone() };
        let pool = undone.to_pool(&shape)?;
        let pooled = pool.output_shape(&shape)?;
        if pooled != values_shape {
            let reason = format!("{shape:?} pools to {pooled:?}, but the values have shape {values_shape:?}");
            return Err(Error::descriptor("output_shape", reason));
        }
        Ok((pool, shape))
    }

    /// The spatial sizes that ONNX infers for the result of unpooling values of these `sizes`.
    fn unpooled_sizes(&self, kernel_shape: &[u32], sizes: &[u32]) -> Result<Vec<usize>> {
        let pick = |values: &Option<Vec<u32>>, at: usize, default| {
            values.as_ref().map_or(default, |values| u64::from(values[at]))
        };
        let unpooled = |(axis, (&size, &taps)): (usize, (&u32, &u32))| {
            let span = u64::from(size - 1) * pick(&self.strides, axis, 1) + u64::from(taps);
            let padding = pick(&self.pads, axis, 0) + pick(&self.pads, sizes.len() + axis, 0);
            if padding > 0 && padding >= span {
                let reason = format!("{padding} in all leaves nothing of the {span} that the windows span");
                return Err(Error::descriptor("pads", reason));
            }
            // `to_pool` refuses an empty kernel or an oversized axis by name.
            Ok(usize::try_from(span - padding).unwrap_or(usize::MAX).max(1))
        };
        sizes.iter().zip(kernel_shape).enumerate().map(unpooled).collect()
    }

    fn check_lengths(&self, rank: usize) -> Result<()> {
        check_length("kernel_shape", self.kernel_shape.as_ref(), rank)?;
        check_length("strides", self.strides.as_ref(), rank)?;
        check_length("dilations", self.dilations.as_ref(), rank)?;
        check_length("pads", self.pads.as_ref(), 2 * rank)
    }

    fn sliding(&self, reduce: Reduce, rank: usize, own_keys: &[&str]) -> Result<Pool> {
        self.only(
            &[&["kernel_shape", "strides", "pads", "dilations", "auto_pad", "ceil_mode"], own_keys].concat(),
        )?;
        self.check_lengths(rank)?;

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
