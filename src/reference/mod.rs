//! The definition of every operation, in plain loops, `f64` and `i128`: the oracle that the kernels
//! are tested against. It shares their validation and none of their arithmetic.

mod back;
mod forward;
mod numbers;
mod peaks;
mod rois;
mod taps;
mod windows;

use crate::call::{Call, OutputMut};
use crate::geometry::{Chain, Kind, Source, Way};
use crate::{Output, Result, Slot};

pub(crate) fn execute(call: &Call<'_>, output: OutputMut<'_>) -> Result<()> {
    match &call.job.kind {
        Kind::Pooling(job) | Kind::Pyramid { first: job, .. } => match job.way {
            Way::Forward(_) => forward::pool(&call.running(job), output),
            Way::Backward { .. } => back::backward(&call.running(job), output.values),
            Way::Unpool => back::unpool(&call.running(job), output.values),
        },
        Kind::Chain(chain) => in_turn(call, chain, output),
        Kind::Search(search) => {
            peaks::find(&call.running(search), output.values);
            Ok(())
        }
        Kind::Rois(job) => {
            rois::pool(&call.running(job), output.values);
            Ok(())
        }
    }
}

fn in_turn(call: &Call<'_>, chain: &Chain, output: OutputMut<'_>) -> Result<()> {
    let run = |made: &[Output], output: OutputMut<'_>| {
        let link = &chain.links[made.len()];
        let bytes = |slot| match link.source(slot)? {
            Source::Input => call.bytes(Slot::Input),
            Source::Weights => call.bytes(Slot::Weights),
            Source::Link(number) => Some(made[number].values.as_bytes()),
        };
        let data = Slot::ALL.iter().filter_map(|&slot| Some((slot, bytes(slot)?))).collect();
        execute(&Call { job: link.job.clone(), data }, output)
    };
    let mut made = Vec::new();
    for link in &chain.links[..chain.links.len() - 1] {
        let mut next = Output::zeroed(&link.job)?;
        run(&made, next.as_mut())?;
        made.push(next);
    }
    run(&made, output)
}
