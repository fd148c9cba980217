//! The passes of a chain. Each link is planned by itself, and its tensors are then moved to where the chain keeps them.

use super::Target;
use super::operand::BINDING_ALIGNMENT;
use super::pass::Passes;
use crate::geometry::{Chain, Pooling, Source};
use crate::{Error, Result, Slot};

/// The scratch has the chain's rooms, and then what any one link needs.
pub fn passes(
    chain: &Chain,
    target: &Target,
    plan: fn(&Pooling, &Target) -> Result<Passes>,
) -> Result<Passes> {
    let ((room_of, sizes), mut starts, mut end) = (chain.rooms(), Vec::new(), 0);
    for size in sizes {
        starts.push(end);
        end += size.next_multiple_of(BINDING_ALIGNMENT);
    }
    let (mut all, mut size) = (Vec::new(), end);
    for (number, link) in chain.links.iter().enumerate() {
        let (mut passes, own) = plan(link.job.kind.pooling().expect("a link is a pooling"), target)?;
        for operand in passes.iter_mut().flat_map(|pass| pass.operands.iter_mut().flatten()) {
            let made =
                (operand.slot == Slot::Output && number < room_of.len()).then_some(Source::Link(number));
            let (slot, start) = match made.or(link.source(operand.slot)) {
                Some(Source::Input) => (Slot::Input, 0),
                Some(Source::Weights) => (Slot::Weights, 0),
                Some(Source::Link(number)) => (Slot::Scratch, starts[room_of[number]]),
                None => (operand.slot, if operand.slot == Slot::Scratch { end } else { 0 }),
            };
            (operand.slot, operand.offset) = (slot, operand.offset + start / operand.element_size);
        }
        all.extend(passes);
        size = size.max(end + own);
    }
    Error::check_limit("the size in bytes of the scratch buffer", size, target.max_buffer_size)?;
    Ok((all, size))
}
