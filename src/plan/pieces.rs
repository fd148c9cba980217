//! Cuts a job whose tensors or scratch are larger than one binding into pieces that run in turn.

use super::kernel::Family;
use super::operand::{Operand, Scratch};
use super::pass::Passes;
use super::{MAX_COUNT, Target, back, forward};
use crate::descriptor::Combine;
use crate::geometry::{Cuts, Piece, Pooling, WindowParts};
use crate::{Error, Result, Slot};

/// Only tensors whose small windows each reach across most of a binding need more.
const MOST_PIECES: u64 = 4096;

pub fn passes(job: &Pooling, target: &Target) -> Result<Passes> {
    // Slots that are interleaved in one buffer share a binding, so pieces leave room for that.
    let half = Target { max_binding_size: target.max_binding_size / 2, ..target.clone() };
    in_pieces(job, &half).or_else(|_| in_pieces(job, target))
}

pub fn in_any_way(job: &Pooling, target: &Target) -> Result<Passes> {
    in_one_piece(job, target).or_else(|_| passes(job, target))
}

pub fn in_one_piece(job: &Pooling, target: &Target) -> Result<Passes> {
    if job.output.element_count() == 0 {
        return Ok(Passes::default());
    }
    check_bindings(job, target)?;
    let mut scratch = Scratch::new(&job.unpooled, job.layout, target);
    let passes = if job.is_forward() {
        let output = [Slot::Output, Slot::Indices].map(|slot| Operand::of(job, slot));
        forward::passes(job, target, Slot::Input, forward::Ending::Result, output, &mut scratch)?
    } else {
        back::passes(job, target, &mut scratch)?
    };
    Ok((passes, scratch.size()))
}

fn check_bindings(job: &Pooling, target: &Target) -> Result<()> {
    for info in [&job.unpooled, &job.pooled] {
        let what = format_args!("the number of elements in shape {:?}", info.shape());
        Error::check_limit(what, info.element_count(), MAX_COUNT)?;
    }
    // Kernels number the elements of a padded row or plane, as they do a stored one's.
    let padded = job.axes.iter().map(|axis| axis.size.into()).fold(1, u64::saturating_mul);
    Error::check_limit("the number of elements in a channel and its border", padded, MAX_COUNT)?;
    let mut operands = Slot::ALL.iter().filter_map(|&slot| Operand::of(job, slot)?.in_buffer());
    operands.try_for_each(|operand| operand.check_binding(target))
}

fn in_pieces(job: &Pooling, target: &Target) -> Result<Passes> {
    let (mut cuts, mut all, mut count) = (Cuts::new(job), Passes::default(), 0);
    let mut one_more = || {
        count += 1;
        Error::check_limit("the number of pieces that fit a binding each", count, MOST_PIECES)
    };
    while let Some(piece) = cuts.next(|piece| in_one_piece(&piece, target)) {
        one_more()?;
        let (passes, scratch_size) = match piece {
            Piece::Fits(_, passes) => passes,
            // No summary of a window's parts gives its median or its mode, and a difference has no parts.
            Piece::Stuck(_, error)
                if matches!(job.op.reduce.combine(), Combine::Order(_) | Combine::Difference { .. }) =>
            {
                return Err(error);
            }
            Piece::Stuck(blocks, _) if job.is_forward() => {
                let (piece, mut parts) = (job.part(blocks), Vec::new());
                let mut window = WindowParts::new(&piece);
                while let Some(part) = window.next(|part| check_bindings(&piece.part(part), target)) {
                    one_more()?;
                    parts.push(part?.0);
                }
                let mut scratch = Scratch::new(&piece.unpooled, piece.layout, target);
                (forward::in_parts(&piece, target, &parts, &mut scratch)?, scratch.size())
            }
            // A slower family with less scratch is better than none.
            Piece::Stuck(blocks, error) => {
                in_one_piece(&job.part(blocks), &target.clone().with_family(Family::General))
                    .map_err(|_| error)?
            }
        };
        all.0.extend(passes);
        all.1 = all.1.max(scratch_size);
    }
    Ok(all)
}
