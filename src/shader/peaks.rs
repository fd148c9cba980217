//! The fragments of the kernels that find peaks.

use super::compose::Module;
use crate::plan::kernel::{Finding, Recipe};
use crate::plan::params::with_channel;
use crate::plan::reduction::Reduction;

pub fn include(module: &mut Module, recipe: &Recipe, finding: Finding, window: Option<[u32; 3]>) {
    module.number("TURN", recipe.turn);
    module.number("RANK_BITS", 8 * recipe.input.size() as u32);
    let lowest =
        matches!(recipe.reduction, Reduction::Key { lowest: true } | Reduction::Extreme { lowest: true, .. });
    module.flag("LOWEST_WINS", lowest);
    module.flag("FROM_SCRATCH", recipe.from_scratch);
    module.include(fragment!("peaks/keys"));
    if matches!(finding, Finding::Blocks | Finding::List) {
        module.include(fragment!("peaks/standing"));
    }
    if !recipe.from_scratch {
        module.include(fragment!("memory/element"));
        module.flag("NODATA", recipe.reduction.skips().nodata);
        module.flag("HAS_WEIGHTS", recipe.weighing.weights.is_some());
        super::weights::source(module, recipe.weighing.weights);
        module.include(fragment!("peaks/block"));
        if let Some(taps) = window {
            module.vector("WINDOW_TAPS", with_channel(taps, 1));
            module.vector("BLOCK_TAPS", with_channel(taps.map(|taps| taps.div_ceil(2)), 1));
        }
        let fragment =
            if window.is_some() { fragment!("peaks/small_box") } else { fragment!("peaks/any_box") };
        for role in ["block", "window"] {
            module.include_renamed(fragment, &[("role", role)]);
        }
    }
    if finding == Finding::List {
        module.include(if recipe.from_scratch {
            fragment!("peaks/whole")
        } else {
            fragment!("peaks/subpixel")
        });
    }
    module.include(match finding {
        Finding::Cells => fragment!("peaks/cells"),
        Finding::Select => fragment!("peaks/select"),
        Finding::Blocks => fragment!("peaks/blocks"),
        Finding::List => fragment!("peaks/list"),
    });
}
