//! WebNN's pooling operations.

use super::{check_length, checked};
use crate::descriptor::values::json_by_name;
use crate::geometry::spatial_sizes;
use crate::names::named_enum;
use crate::{Error, Layout, Padding, PerAxis, Pool, Reduce, Result, Rounding};

named_enum! {
    /// The methods of `MLGraphBuilder`.
    #[allow(missing_docs)]
    pub enum WebNnOp for descriptor "op" {
        AveragePool2d = "averagePool2d",
        L2Pool2d = "l2Pool2d",
        MaxPool2d = "maxPool2d",
    }
}

named_enum! {
    /// `MLInputOperandLayout`.
    #[allow(missing_docs)]
    pub enum WebNnLayout for descriptor "layout" {
        Nchw = "nchw",
        Nhwc = "nhwc",
    }
}

named_enum! {
    /// `MLRoundingType`.
    #[allow(missing_docs)]
    pub enum WebNnRounding for descriptor "outputShapeRounding" {
        Floor = "floor",
        Ceil = "ceil",
    }
}

json_by_name!(WebNnOp, WebNnLayout, WebNnRounding);

parameters! {
    /// A WebNN pooling operation's `MLPool2dOptions`.
    pub struct WebNn for WebNnOp {
        /// `[height, width]`. The default is the input's.
        window_dimensions([u32; 2]): Vec<u32> = "windowDimensions",
        /// `[top, bottom, left, right]`. The default is 0.
        padding([u32; 4]): Vec<u32> = "padding",
        /// The default is 1, not the window.
        strides([u32; 2]): Vec<u32> = "strides",
        /// The default is 1.
        dilations([u32; 2]): Vec<u32> = "dilations",
        /// The default is `nchw`.
        layout(WebNnLayout): WebNnLayout = "layout",
        /// The default is `floor`.
        output_shape_rounding(WebNnRounding): WebNnRounding = "outputShapeRounding",
        /// What earlier drafts of WebNN call `outputShapeRounding`.
        rounding_type(WebNnRounding): WebNnRounding = "roundingType",
        /// `[height, width]`, as one of the two roundings gives them. It overrides the rounding.
        output_sizes([u32; 2]): Vec<u32> = "outputSizes",
        /// The name that WebNN lets any operation have. It changes nothing.
        label(&str): String = "label",
    }
}

impl WebNn {
    /// The descriptor for an input of this shape, in the options' layout.
    pub fn to_pool(&self, input_shape: &[usize]) -> Result<Pool> {
        if input_shape.len() != 4 {
            return Err(Error::tensor("shape", format!("{} needs 4 axes, not {input_shape:?}", self.op)));
        }
        check_length("windowDimensions", self.window_dimensions.as_ref(), 2)?;
        check_length("padding", self.padding.as_ref(), 4)?;
        check_length("strides", self.strides.as_ref(), 2)?;
        check_length("dilations", self.dilations.as_ref(), 2)?;

        let layout =
            if self.layout == Some(WebNnLayout::Nhwc) { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        let reduce = match self.op {
            WebNnOp::AveragePool2d => Reduce::Avg,
            WebNnOp::L2Pool2d => Reduce::L2,
            WebNnOp::MaxPool2d => Reduce::Max,
        };
        let window = self.window_dimensions.clone().unwrap_or(spatial_sizes(input_shape, layout)?);
        let floor = Pool {
            stride: Some(self.strides.clone().map_or(PerAxis::All(1), PerAxis::Each)),
            dilation: self.dilations.clone().map(PerAxis::Each),
            padding: self
                .padding
                .as_ref()
                .map(|pads| Padding::from([[pads[0], pads[1]], [pads[2], pads[3]]])),
            ..Pool::new(reduce, window).layout(layout)
        };
        let ceil = floor.clone().rounding(Rounding::CeilKeepLast);
        let names = [("window", "windowDimensions"), ("stride", "strides"), ("dilation", "dilations")];
        let check = |pool: Pool| checked(pool, input_shape, &names);
        let sizes = |pool: &Pool| spatial_sizes(&check(pool.clone())?.output_shape(input_shape)?, layout);

        let Some(wanted) = &self.output_sizes else {
            let rounds_up = self.output_shape_rounding.or(self.rounding_type) == Some(WebNnRounding::Ceil);
            return check(if rounds_up { ceil } else { floor });
        };
        // A window that is larger than the input has an output only when rounding up.
        let (up, down) = (sizes(&ceil)?, sizes(&floor));
        if down.is_err() && *wanted == up {
            return Ok(ceil);
        }
        let down = down?;
        if *wanted != down && *wanted != up {
            return Err(Error::descriptor(
                "outputSizes",
                format!("{wanted:?} is neither {down:?}, rounded down, nor {up:?}, rounded up"),
            ));
        }
        Ok(if *wanted == down { floor } else { ceil })
    }
}
