//! The fragments that give a tap its weight, and its share of an area window.

use super::compose::Module;
use crate::plan::kernel::{Recipe, Weighing, Weights};

/// Defines `weigh`, for a pass that reads the input.
pub fn include(module: &mut Module, recipe: &Recipe) {
    let Weighing { weights, shares } = recipe.weighing;
    module.flag("HAS_WEIGHTS", weights.is_some());
    if !recipe.reduction.skips().weightless {
        return module.include(fragment!("weights/none"));
    }
    module.flag("ADDS_WEIGHTS", recipe.reduction.adds_weights());
    source(module, weights);
    module.include(if shares { fragment!("weights/area") } else { fragment!("weights/whole") });
    module.include(fragment!("weights/weigh"));
}

/// Defines `weight_at`.
pub fn source(module: &mut Module, weights: Option<Weights>) {
    module.include(match weights {
        Some(Weights::Tensor) => fragment!("weights/tensor"),
        Some(Weights::Alpha) => fragment!("weights/alpha"),
        None => fragment!("weights/even"),
    });
}
