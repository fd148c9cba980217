//! From a kernel key to WGSL text, as a pure function: one fragment of `shaders/` for each role.

/// The text of a file in `shaders/`.
macro_rules! fragment {
    ($name:literal) => {
        include_str!(concat!("../../shaders/", $name, ".wgsl"))
    };
}

mod compose;
mod constants;
mod outline;
mod ports;
mod specialize;

use crate::geometry::CHANNEL;
use crate::plan::kernel::{
    Divide, Kernel, Numbering, Port, Recipe, Reduction, SHORT_SUM, Sink, Spacing, Traversal,
};
use crate::plan::params::with_channel;
use compose::Module;

pub(crate) fn wgsl(kernel: &Kernel) -> String {
    let recipe = &kernel.recipe;
    let mut module = Module::default();
    module.declare(format_args!("// {recipe}"));
    module.number("GROUP_SIZE", recipe.group_size);
    module.flag("CHANNELS_LAST", recipe.channels_last);
    module.vector("TILE", recipe.shape.tile);
    module.number("CHANNELS", recipe.shape.tile[CHANNEL]);
    module.include(fragment!("common/params"));
    module.include(fragment!("common/convert"));
    module.include(fragment!("common/grid"));
    module.flag("READS_AHEAD", recipe.reads_ahead);
    if recipe.reads_ahead {
        module.include(fragment!("memory/read_ahead"));
    }
    windows(&mut module, recipe);

    ports::memory(&mut module, kernel);
    ports::element(&mut module, Port::Input, recipe.input);
    if let Some(sink) = recipe.sink {
        ports::element(&mut module, Port::Output, sink.output);
    }
    reduction(&mut module, kernel);
    module.include(fragment!("common/row"));
    traversal(&mut module, recipe);
    module.specialized()
}

fn windows(module: &mut Module, recipe: &Recipe) {
    module.flag("SPLIT", recipe.split);
    module.include(fragment!("windows/span"));
    for (role, spacing) in [("walk", Some(recipe.spacing)), ("whole", recipe.sink.map(|sink| sink.spacing))] {
        let fragments = match spacing {
            Some(Spacing::Dense) => [fragment!("windows/sliding"), fragment!("windows/dense")],
            Some(Spacing::Dilated) => [fragment!("windows/sliding"), fragment!("windows/dilated")],
            Some(Spacing::Adaptive) => [fragment!("windows/adaptive"), fragment!("windows/dense")],
            None => continue,
        };
        for fragment in fragments {
            module.include_renamed(fragment, &[("role", role)]);
        }
    }
}

/// The accumulator, with the source that fills it and the sink that empties it.
fn reduction(module: &mut Module, kernel: &Kernel) {
    let recipe = &kernel.recipe;
    let (accumulator, result) = match recipe.reduction {
        Reduction::Extreme { lowest, positions, ignore_nan } => {
            module.flag("LOWEST_WINS", lowest);
            module.flag("POSITIONS", positions);
            module.flag("IGNORE_NAN", ignore_nan);
            (fragment!("accumulator/extreme"), fragment!("sink/extreme"))
        }
        Reduction::FloatExtreme { lowest } => {
            module.flag("LOWEST_WINS", lowest);
            (fragment!("accumulator/float_extreme"), fragment!("sink/float_extreme"))
        }
        Reduction::FloatSum { squares, ignore_nan } => {
            module.flag("SQUARES", squares);
            module.flag("IGNORE_NAN", ignore_nan);
            (fragment!("accumulator/float_sum"), fragment!("sink/float_sum"))
        }
        Reduction::IntegerSum { wide } => {
            module.flag("WIDE", wide);
            (fragment!("accumulator/integer_sum"), fragment!("sink/integer_sum"))
        }
        Reduction::Norm { ignore_nan } => {
            module.flag("IGNORE_NAN", ignore_nan);
            (fragment!("accumulator/norm"), fragment!("sink/norm"))
        }
        Reduction::Gradient | Reduction::Unpool => {
            let sink = recipe.sink.expect("a gather writes elements");
            divisor(module, sink);
            indices(module, sink);
            if recipe.reduction == Reduction::Unpool {
                return module.include(fragment!("back/unpool"));
            }
            ports::element(module, Port::Mask, sink.output);
            return module.include(fragment!("back/gradient"));
        }
    };
    module.include(accumulator);
    module.include(if recipe.from_scratch {
        fragment!("source/scratch")
    } else {
        fragment!("source/tensor")
    });
    module.include(fragment!("common/lanes"));

    let Some(sink) = recipe.sink else {
        return module.include(fragment!("sink/scratch"));
    };
    match recipe.reduction {
        Reduction::Extreme { .. } => indices(module, sink),
        Reduction::FloatExtreme { .. } => {}
        _ => divisor(module, sink),
    }
    module.flag("CONVERTS", sink.converts);
    module.flag("CLAMPED", sink.clamped);
    module.include(result);
    module.include(fragment!("sink/tensor"));
}

fn divisor(module: &mut Module, sink: Sink) {
    module.flag("DIVIDES", sink.divide != Divide::One);
    module.flag("COUNTED", sink.divide == Divide::Counted);
    module.flag("TALLIED", sink.divide == Divide::Tally);
    module.include(fragment!("common/divisor"));
}

fn indices(module: &mut Module, sink: Sink) {
    use Numbering::{Linear, TapsColumnMajor, TapsRowMajor, Unnumbered};
    module.flag("INDEXED", sink.numbering != Unnumbered);
    module.flag("NUMBERS_TAPS", matches!(sink.numbering, TapsRowMajor | TapsColumnMajor));
    module.flag("COLUMN_MAJOR", sink.numbering == TapsColumnMajor);
    module.flag("LINEAR", sink.numbering == Linear);
    module.include(fragment!("common/indices"));
}

fn traversal(module: &mut Module, recipe: &Recipe) {
    let shape = recipe.shape;
    let (tile, channels) = (shape.tile, shape.tile[CHANNEL]);
    module.flag("BLOCKED", recipe.blocked);
    module.number("BLOCK", SHORT_SUM);
    module.number("TURN", recipe.turn);
    module.number("LANES", shape.load_lanes.max(shape.store_lanes));
    module.number("ROW_LENGTH", tile[0] * channels);
    module.number("STORES", tile[0] * channels / shape.store_lanes);

    match recipe.traversal {
        Traversal::General => {
            module.include(fragment!("common/tap"));
            module.include(fragment!("common/line"));
            module.include(fragment!("traversal/general"));
        }
        Traversal::Tiled { taps, stride, dilation, phase } => {
            let span = [0, 1, 2].map(|i| (tile[i] - 1) * stride[i] + (taps[i] - 1) * dilation[i] + 1);
            for (name, values) in [("TAPS", taps), ("STRIDE", stride), ("DILATION", dilation), ("SPAN", span)]
            {
                module.vector(name, with_channel(values, 1));
            }
            module.number("PHASE", phase);
            module.number("LOADS", (phase + span[0] * channels).div_ceil(shape.load_lanes));
            module.include(fragment!("traversal/tiled"));
        }
        Traversal::Separable { along, run, strided } => {
            runs(module, along, run, strided);
            module.include(fragment!("common/tap"));
            module.include(fragment!("traversal/separable"));
        }
        Traversal::Staged { run, team, loads } => {
            runs(module, 0, run, false);
            module.number("TEAM", team);
            module.number("LOADS", loads);
            module.number("ACC_WORDS", recipe.reduction.words());
            module.include(fragment!("traversal/staged"));
        }
        Traversal::Reduce { team, flat } => {
            module.number("TEAM", team);
            module.number("TEAM_LEVELS", team.ilog2());
            module.flag("FLAT", flat);
            module.include(fragment!("traversal/reduce"));
        }
        Traversal::Gather { by_words } => {
            module.include(fragment!("back/gather"));
            module.include(if by_words { fragment!("back/words") } else { fragment!("back/tiles") });
        }
    }
}

fn runs(module: &mut Module, along: usize, run: u32, strided: bool) {
    module.vector("AXIS", std::array::from_fn(|axis| u32::from(axis == along)));
    module.number("RUN", run);
    module.flag("STRIDED", strided);
    module.include(fragment!("common/line"));
    module.include(fragment!("traversal/run"));
}
