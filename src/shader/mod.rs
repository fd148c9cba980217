//! From a kernel key to WGSL text, as a pure function: one fragment of `shaders/` for each role.

/// The text of a file in `shaders/`. A page has to download it, so there it has no lines of comment.
macro_rules! fragment {
    ($name:literal) => {
        cfg_select! {
            target_family = "wasm" => { crate::shader::terse::terse!(include_str!(concat!("../../shaders/", $name, ".wgsl"))) }
            _ => { include_str!(concat!("../../shaders/", $name, ".wgsl")) }
        }
    };
}

mod compose;
mod constants;
#[cfg(all(test, feature = "native"))]
mod equivalence;
mod needed;
mod outline;
mod peaks;
mod ports;
mod rois;
mod specialize;
#[cfg(any(test, target_family = "wasm"))]
mod terse;
pub(crate) mod textures;
mod weights;

use crate::descriptor::Order;
use crate::geometry::CHANNEL;
use crate::plan::kernel::{
    Divide, Gathering, Halving, Kernel, Numbering, Port, Quotient, Recipe, SHORT_SUM, Sink, Spacing, Team,
    Tile, Traversal,
};
use crate::plan::params::with_channel;
use crate::plan::reduction::{Reduction, Slope};
use compose::Module;
pub(crate) use needed::needed_declarations;

pub(crate) fn wgsl(kernel: &Kernel) -> String {
    module(kernel).specialized()
}

fn module(kernel: &Kernel) -> Module {
    let recipe = &kernel.recipe;
    let mut module = Module::default();
    module.declare(format_args!("// {recipe}"));
    module.number("GROUP_SIZE", recipe.group_size);
    module.number("FASTEST_AXIS", if recipe.channels_last { CHANNEL as u32 } else { 0 });
    module.number("GRID_AXES", (0..).zip(recipe.grid_axes).map(|(axis, has)| u32::from(has) << axis).sum());
    module.vector(
        "TILE",
        match recipe.traversal {
            Traversal::Pyramid(Halving { tile: [x, y], .. }) => [x, y, 1, 1],
            _ => recipe.shape.tile,
        },
    );
    module.number("CHANNELS", recipe.shape.tile[CHANNEL]);
    module.number("INTERLEAVED", recipe.shape.interleaved);
    module.number("MARGIN_BEFORE", recipe.margins[0]);
    module.number("MARGIN_AFTER", recipe.margins[1]);
    module.flag("STORES_EVERY_LANE", recipe.stores_every_lane());
    module.number("TABLE_VECTORS", kernel.table_vectors);
    module.include(fragment!("common/params"));
    module.include(fragment!("common/numbers"));
    module.include(fragment!("common/grid"));
    module.include(fragment!("common/row"));

    ports::memory(&mut module, kernel);
    module.include(if recipe.reads_ahead {
        fragment!("memory/read_ahead")
    } else {
        fragment!("memory/read_on_demand")
    });
    ports::element(&mut module, Port::Input, recipe.input);
    if let Traversal::Peaks { finding, window } = recipe.traversal {
        peaks::include(&mut module, recipe, finding, window);
        return module;
    }
    if let Traversal::Rois(kernel) = recipe.traversal {
        rois::include(&mut module, recipe, kernel);
        return module;
    }
    module.include(fragment!("windows/window"));
    if let Some(sink) = recipe.sink {
        ports::element(&mut module, Port::Output, sink.output);
        windows(&mut module, "whole", sink.spacing);
    }
    reduction(&mut module, kernel);
    module.include(fragment!("common/store"));
    let has_rest = recipe.reduction.layers() > 1 && recipe.sink.is_none();
    module.include(if has_rest { fragment!("sink/rest") } else { fragment!("sink/no_rest") });
    traversal(&mut module, recipe);
    module
}

fn windows(module: &mut Module, role: &str, spacing: Spacing) {
    let fragments = match spacing {
        Spacing::Dense => [fragment!("windows/sliding"), fragment!("windows/dense")],
        Spacing::Dilated => [fragment!("windows/sliding"), fragment!("windows/dilated")],
        Spacing::Adaptive => [fragment!("windows/adaptive"), fragment!("windows/dense")],
    };
    for fragment in fragments {
        module.include_renamed(fragment, &[("role", role)]);
    }
}

/// The accumulator, with the source that fills it and the sink that empties it.
fn reduction(module: &mut Module, kernel: &Kernel) {
    let recipe = &kernel.recipe;
    module.flag("IGNORE_NAN", recipe.reduction.skips().nan);
    module.flag("NODATA", recipe.reduction.skips().nodata);
    module.flag("WEIGHTED", recipe.reduction.skips().weightless);
    let (accumulator, result) = match recipe.reduction {
        Reduction::Extreme { lowest, positions, .. } => {
            module.flag("LOWEST_WINS", lowest);
            module.flag("POSITIONS", positions);
            module.flag("USES_EVERY_RANK", recipe.input.is_wide());
            let is_between = recipe.traversal.order() == Some(Order::Quantile);
            (
                fragment!("accumulator/extreme"),
                if is_between { fragment!("sink/quantile") } else { fragment!("sink/extreme") },
            )
        }
        Reduction::Key { lowest } => {
            module.flag("LOWEST_WINS", lowest);
            let floats = recipe.input.is_float();
            (
                if floats {
                    fragment!("accumulator/float_key")
                } else {
                    fragment!("accumulator/integer_key")
                },
                fragment!("sink/key"),
            )
        }
        Reduction::FloatSum { squares, .. } => {
            module.flag("SQUARES", squares);
            module.flag("MULTIPLIES", recipe.sink.is_some_and(|sink| sink.divide == Divide::InverseTally));
            (fragment!("accumulator/float_sum"), fragment!("sink/float_sum"))
        }
        Reduction::ScaledSquares => (fragment!("accumulator/squares"), fragment!("sink/squares")),
        Reduction::IntegerSum { wide, plain, .. } => {
            module.flag("WIDE", wide);
            module.flag("PLAIN", plain);
            let result = match recipe.sink.map(|sink| sink.quotient) {
                Some(Quotient::PlainMean) => fragment!("sink/plain_mean"),
                Some(Quotient::ShortSum) => fragment!("sink/short_sum"),
                Some(Quotient::WordSum) => fragment!("sink/word_sum"),
                Some(Quotient::LongSum) | None => fragment!("sink/long_sum"),
            };
            (fragment!("accumulator/integer_sum"), result)
        }
        Reduction::Spread { root, .. } => {
            module.flag("ROOT", root);
            (fragment!("accumulator/spread"), fragment!("sink/spread"))
        }
        Reduction::Difference { reversed, .. } => {
            module.flag("REVERSED", reversed);
            (fragment!("accumulator/element"), fragment!("sink/difference"))
        }
        Reduction::Tally { .. } => (fragment!("accumulator/tally"), ""),
        Reduction::Norm { .. } => (fragment!("accumulator/norm"), fragment!("sink/norm")),
        Reduction::Gradient { .. } | Reduction::Unpool => return going_back(module, recipe),
    };
    module.include(accumulator);
    if !matches!(recipe.reduction, Reduction::Key { .. }) {
        module.include(fragment!("accumulator/missing"));
    }
    if !matches!(recipe.reduction, Reduction::Key { .. } | Reduction::Spread { .. }) {
        module.include(fragment!("accumulator/pair"));
    }
    module.include(fragment!("common/masks"));
    if recipe.from_scratch {
        module.include(if recipe.reduction.layers() > 1 {
            fragment!("source/long_scratch")
        } else {
            fragment!("source/scratch")
        });
    } else {
        ports::frame(module, kernel);
        weights::include(module, recipe);
        module.include(fragment!("source/tensor"));
    }
    module.include(fragment!("common/lanes"));

    let Some(sink) = recipe.sink else {
        return module.include(fragment!("sink/scratch"));
    };
    match recipe.reduction {
        Reduction::Extreme { .. } => indices(module, sink),
        Reduction::IntegerSum { .. } => module.include(fragment!("sink/integer_tally")),
        _ => {}
    }
    if !matches!(recipe.reduction, Reduction::Key { .. }) {
        divisor(module, recipe, sink);
    }
    module.flag("CONVERTS", sink.converts);
    module.flag("CLAMPED", sink.clamped);
    module.flag("NEEDS_COUNT", sink.needs_count);
    module.flag("AVOIDS_NODATA", sink.avoids_nodata);
    module.include(result);
    module.include(fragment!("sink/tensor"));
}

/// What a gather's elements receive from their windows.
fn going_back(module: &mut Module, recipe: &Recipe) {
    let sink = recipe.sink.expect("a gather writes elements");
    divisor(module, recipe, sink);
    indices(module, sink);
    let Reduction::Gradient { slope, .. } = recipe.reduction else {
        module.include(fragment!("back/evenly"));
        return module.include(fragment!("back/unpool"));
    };
    ports::element(module, Port::Mask, sink.output);
    module.flag("SQUARES", slope == Slope::Square);
    module.include(if slope == Slope::Even { fragment!("back/evenly") } else { fragment!("back/by_slope") });
    module.include(fragment!("back/gradient"));
}

fn divisor(module: &mut Module, recipe: &Recipe, sink: Sink) {
    module.flag("DIVIDES", sink.divide != Divide::One);
    module.flag("COUNTED", sink.divide == Divide::Counted);
    module.flag("TALLIED", sink.divide == Divide::Tally);
    module.flag("EMPTY_BY_TALLY", sink.empty_by_tally);
    module.include(if recipe.levels() > 1 { fragment!("sink/halving") } else { fragment!("common/divisor") });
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
    let lanes = match recipe.traversal {
        Traversal::Staged(staging) => staging.lanes,
        _ => shape.tile[0] * shape.tile[CHANNEL],
    };
    module.number("LANES", lanes);
    module.flag("BLOCKED", recipe.blocked);
    module.number("BLOCK", SHORT_SUM);
    module.number("TURN", recipe.turn);
    module.flag("TAPERS", recipe.tapers);
    module.flag("REPEATS", recipe.repeats);

    match recipe.traversal {
        Traversal::General => {
            spans(module, recipe);
            module.include(fragment!("common/line"));
            module.include(fragment!("traversal/general"));
        }
        Traversal::Tiled(tile) => {
            strips(module, recipe, tile);
            module.flag("SHARES_BLOCKS", tile.shares_blocks(shape));
            module.include(fragment!("traversal/tiled"));
        }
        Traversal::Sorting(tile) => {
            strips(module, recipe, tile);
            module.flag("ALL_COUNT", tile.padded == [false; 3] && !recipe.reduction.skips().any());
            module.number("LEVELS", (tile.taps[0] * tile.taps[1]).next_power_of_two().ilog2());
            ordered_taps(module, recipe);
            module.include(fragment!("order/columns"));
            module.include(fragment!("traversal/sorting"));
        }
        Traversal::Chords { .. } => {
            module.flag("CLIPPED", recipe.clipped);
            module.include(fragment!("common/table"));
            module.include(fragment!("common/line"));
            module.include(fragment!("traversal/chords"));
        }
        Traversal::Sliced(_, slicing) => {
            module.vector("PATCH", [slicing.columns, slicing.rows(), 1, 1]);
            module.vector("REACH", with_channel(slicing.reach, 1));
            module.number("STEP", slicing.step);
            module.number("ROOM", slicing.room);
            module.number("LEVELS", (8 * recipe.input.size()).ilog2());
            ordered_taps(module, recipe);
            module.include(fragment!("order/slices"));
            module.include(fragment!("order/one_by_one"));
            module.include(fragment!("traversal/sliced"));
        }
        Traversal::Separable { along, run, strided, team } => {
            teams(module, recipe, team);
            windows(module, "walk", recipe.spacing);
            module.vector("AXIS", std::array::from_fn(|axis| u32::from(axis == along)));
            module.flag("STRIDED", strided);
            module.flag("DILATED", recipe.spacing == Spacing::Dilated);
            runs(module, run);
            module.include(fragment!("traversal/separable"));
        }
        Traversal::Staged(staging) => {
            module.number("LOADS", staging.loads());
            module.flag("COARSE", staging.coarse);
            module.number("ACC_WORDS", recipe.reduction.words());
            runs(module, staging.run);
            module.include(fragment!("traversal/staged"));
        }
        Traversal::Pyramid(halving) => {
            module.number("LEVELS", halving.levels);
            module.flag("BY_AREA", recipe.reduction.rounds() && halving.odd.contains(&true));
            module.number("SECOND_START", halving.texels(1));
            module.number("KEPT_TEXELS", halving.kept_texels());
            for (role, odd) in ["loaded", "kept"].into_iter().zip(halving.odd) {
                module.flag(&format!("{}_MAY_BE_ODD", role.to_ascii_uppercase()), odd);
                module.include_renamed(fragment!("windows/halving"), &[("role", role)]);
            }
            module.include(fragment!("traversal/pyramid"));
        }
        Traversal::Reduce { team, flat } => {
            spans(module, recipe);
            teams(module, recipe, team);
            module.flag("FLAT", flat);
            module.include(fragment!("traversal/reduce"));
        }
        Traversal::Singly { order, sorted } => {
            module.flag("MEDIAN", order == Order::Median);
            module.flag("MODE", order == Order::Mode);
            spans(module, recipe);
            if let Some(taps) = sorted {
                module.vector("TAPS", with_channel(taps, 1));
                module.number("LEVELS", taps.iter().product::<u32>().next_power_of_two().ilog2());
            }
            module.include(if sorted.is_some() {
                fragment!("order/network")
            } else {
                fragment!("order/counting")
            });
            ordered_taps(module, recipe);
            module.include(fragment!("order/box"));
            module.include(fragment!("order/one_by_one"));
            module.include(fragment!("traversal/singly"));
        }
        Traversal::Gather(gathering) => {
            if recipe.spacing == Spacing::Adaptive {
                windows(module, "inverse", Spacing::Adaptive);
                module.include(fragment!("back/over_adaptive"));
            } else {
                module.include(fragment!("back/over_sliding"));
            }
            module.include(fragment!("back/gather"));
            module.flag("BANDED", gathering == Gathering::Bands);
            module.include(if gathering == Gathering::Words {
                fragment!("back/words")
            } else {
                fragment!("back/tiles")
            });
        }
        Traversal::Peaks { .. } | Traversal::Rois(_) => unreachable!("it has no accumulators"),
    }
}

fn ordered_taps(module: &mut Module, recipe: &Recipe) {
    module.flag("STENCILLED", recipe.stencilled);
    module.include(fragment!("common/table"));
    module.include(fragment!("order/taps"));
    let is_between = recipe.traversal.order() == Some(Order::Quantile);
    module.include(if is_between { fragment!("order/quantile") } else { fragment!("order/one_tap") });
}

fn strips(module: &mut Module, recipe: &Recipe, Tile { taps, stride, dilation, padded, margins }: Tile) {
    for (name, values) in [("TAPS", taps), ("STRIDE", stride), ("DILATION", dilation)] {
        module.vector(name, with_channel(values, 1));
    }
    module.vector("PADDED", with_channel(padded.map(u32::from), 0));
    let [before, after] = if recipe.shape.across_pixels { [0; 2] } else { margins };
    module.number("PIXELS_BEFORE", before);
    module.number("PIXELS_AFTER", after);
    module.include(fragment!("common/strip"));
}

fn teams(module: &mut Module, recipe: &Recipe, team: Team) {
    module.number("TEAM", team.size);
    module.number("TEAM_LEVELS", team.size.ilog2());
    module.number("MEMBER_STEP", if team.abreast { recipe.group_size / team.size } else { 1 });
    module.include(fragment!("common/team"));
}

fn spans(module: &mut Module, recipe: &Recipe) {
    module.flag("SPLIT", recipe.split);
    module.flag("CLIPPED", recipe.clipped);
    module.flag("SHARES", recipe.weighing.shares);
    windows(module, "walk", recipe.spacing);
    module.include(fragment!("windows/span"));
}

fn runs(module: &mut Module, run: u32) {
    module.number("RUN", run);
    module.include(fragment!("common/line"));
}
