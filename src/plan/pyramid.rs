//! The pass that makes several levels of a pyramid at once.

use super::kernel::{
    Divide, Family, Halving, Quotient, Recipe, Sink, Spacing, ThreadShape, Traversal, Weighing,
};
use super::operand::Operand;
use super::params::{Params, Windows};
use super::pass::{Lattice, Pass};
use super::reduction::Reduction;
use super::{Target, sink};
use crate::Slot;
use crate::descriptor::Combine;
use crate::geometry::{BATCH, CHANNEL, Coverage, Pooling};

/// Every device lets a kernel write this many textures.
const MOST_LEVELS: u32 = 4;
/// The most bytes of workgroup memory that every device has.
const WORKGROUP_BYTES: u32 = 16_352;
/// The tiles of the first level that a workgroup may make, largest first.
const FIRST_TILES: [[u32; 2]; 2] = [[32, 32], [32, 16]];
/// With fewer rows than this in a tile of the last level, too many texels are made twice at odd sizes.
const LEAST_ROWS: u32 = 4;

/// The pass that makes this job's level of a pyramid and the next few of the `levels` that are left, and how many
/// it makes. There is none unless the level halves its input in 2D, and is read back as the same type.
pub fn pass(job: &Pooling, levels: u32, target: &Target) -> Option<(Pass, u32)> {
    let (input, output) = (job.textures().input?.info, job.textures().output?.info);
    let halves = input.depth.is_none() && input.mip_level(1).has_size_of(output);
    let (read, written) = (job.unpooled.dtype(), job.pooled.dtype());
    let is_alike = read == written || (read.is_float() && written.is_float());
    // Its sums are too short for any integers but bytes.
    let suits = !output.format.is_integer() || job.op.reduce.selects();
    let is_small = u64::from(input.width) * u64::from(input.height) <= target.class.tuning().halved_together;
    let is_allowed = target.family.map_or(is_small, |family| family == Family::Tiled);
    let has_accumulator = !matches!(job.op.reduce.combine(), Combine::Order(_));
    if !(levels > 1 && halves && is_alike && suits && is_allowed && has_accumulator)
        || target.is_compatibility
    {
        return None;
    }
    let operands = [Operand::of(job, Slot::Input), None, None, Operand::of(job, Slot::Output), None, None];
    let sizes = operands[0]?.sizes;
    let texel_bytes = (sizes[CHANNEL] * job.pooled.dtype().size() as u32).next_multiple_of(4);
    let has_odd_side = |level| {
        [input.mip_level(level).width, input.mip_level(level).height].iter().any(|side| side % 2 == 1)
    };
    let shapes = (2..=levels.min(MOST_LEVELS)).rev().flat_map(|levels| {
        let odd = [has_odd_side(0), (1..levels).any(has_odd_side)];
        FIRST_TILES.map(|first| Halving { levels, odd, tile: first.map(|side| side >> (levels - 1)) })
    });
    let mut fitting =
        shapes.filter(|it| it.tile[1] >= LEAST_ROWS && it.kept_texels() * texel_bytes <= WORKGROUP_BYTES);
    let halving = fitting.next()?;

    // The kernel works out each level's shares for itself. Its accumulator must take them if any level has some.
    let has_shares = halving.odd.contains(&true) && job.op.reduce.takes_shares();
    let job = &Pooling { area: has_shares.then(|| job.axes.map(Coverage::whole)), ..job.clone() };
    let (reduction, (sink, params)) = (Reduction::of(job), sink::forward(job));
    let divide = if sink.divide == Divide::Fixed { Divide::Counted } else { sink.divide };
    let quotient = if job.has_weights() { Quotient::LongSum } else { Quotient::ShortSum };
    let group_size = target.class.tuning().group_size;
    let recipe = Recipe {
        repeats: reduction.selects(),
        weighing: Weighing { shares: false, ..Weighing::of(job) },
        grid_axes: [true, true, false, false],
        sink: Some(Sink { divide, quotient, spacing: Spacing::Dense, ..sink }),
        ..Recipe::plain(
            Traversal::Pyramid(halving),
            reduction,
            ThreadShape::strip(1, sizes[CHANNEL]),
            job.unpooled.dtype(),
            group_size,
        )
    };
    let mut pass = Pass {
        family: Family::Tiled,
        recipe,
        operands,
        loads_at: Lattice::new(1, 1),
        stores_at: Lattice::new(1, 1),
        params: Params { walk: Windows::new(&job.axes, sizes[CHANNEL]), ..params },
        threads: 0,
        loads: (9 * halving.kept_texels() / group_size).into(),
        by_words: None,
        table: Vec::new(),
    };
    let last = input.mip_level(halving.levels);
    pass.set_grid(
        [last.width.div_ceil(halving.tile[0]), last.height.div_ceil(halving.tile[1]), 1, 1],
        sizes[BATCH],
    );
    pass.threads *= u64::from(group_size);
    Some((pass, halving.levels))
}
