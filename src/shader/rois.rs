//! The fragments of the kernels that pool regions of interest.

use super::compose::Module;
use super::ports;
use crate::RoiMethod;
use crate::geometry::FARTHEST;
use crate::plan::kernel::{Port, Recipe, RoiKernel};

pub fn include(module: &mut Module, recipe: &Recipe, RoiKernel { method, boxes, item_words }: RoiKernel) {
    module.number("TURN", recipe.turn);
    module.number("ITEM_WORDS", item_words);
    module.number("FARTHEST", FARTHEST);
    module.flag("BY_CORNERS", method == RoiMethod::AlignMaxCorner);
    ports::element(module, Port::Mask, boxes);
    ports::element(module, Port::Output, recipe.input);
    module.include(fragment!("rois/boxes"));
    module.include(if method == RoiMethod::Align {
        fragment!("rois/mean")
    } else {
        fragment!("rois/highest")
    });
    module.include(if method == RoiMethod::Max {
        fragment!("rois/whole")
    } else {
        fragment!("rois/bilinear")
    });
    module.include(fragment!("rois/bins"));
}
