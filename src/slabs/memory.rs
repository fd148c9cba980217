//! Calls whose tensors are all in host memory, and too large for the device.

use std::ops::Range;

use super::runner::{Runner, dense};
use super::store::{Store, paste};
use super::stream::stream;
use crate::call::{Call, OutputMut};
use crate::geometry::{Cuts, Kind, Piece, Pooling};
use crate::{Direction, Error, Job, Output, Result, Slot, Tensor, TensorInfo, TensorView};

pub(crate) async fn execute(runner: Runner<'_>, call: &Call<'_>, mut output: OutputMut<'_>) -> Result<()> {
    let job = &call.job;
    if let Kind::Rois(job) = &job.kind {
        return super::rois::pool(runner, call, job, &mut output).await;
    }
    if matches!(job.direction(), Direction::Forward | Direction::Peaks) {
        let input = view(call, Slot::Input, job.input())?;
        return stream(runner, job, &mut Memory { job, input, output }).await;
    }
    let Some(pooling) =
        job.kind.pooling().filter(|it| it.op.reduce.selects() && call.bytes(Slot::Indices).is_none())
    else {
        return back(runner, call, &mut output).await;
    };
    // With the winners known, a slab needs nothing of the input outside itself.
    let op = pooling.op.clone().indices(pooling.cheapest_indices());
    let (finder, input) = (Job::forward(&op, job.input())?, view(call, Slot::Input, job.input())?);
    let mut winners = Output::zeroed(&finder)?;
    stream(runner, &finder, &mut Memory { job: &finder, input, output: winners.as_mut() }).await?;
    let found = winners.indices;
    drop(winners.values);
    let job =
        Job::backward(&op, job.input(), job.gradient().expect("it goes backward"))?.with_saved_indices()?;
    let indices = (Slot::Indices, bytemuck::cast_slice(found.as_deref().unwrap_or_default()));
    let data =
        call.data.iter().copied().chain([indices]).filter(|(slot, _)| job.kind.tensor(*slot).is_some());
    back(runner, &Call { data: data.collect(), job }, &mut output).await
}

fn view<'a>(call: &Call<'a>, slot: Slot, info: &TensorInfo) -> Result<TensorView<'a>> {
    let own = TensorView::from_bytes(
        call.bytes(slot).expect("the call reads this slot"),
        info.clone().without_weights(),
    );
    info.weights()
        .into_iter()
        .fold(own, |own, weights| own?.with_weights(view(call, Slot::Weights, weights)?))
}

async fn back(runner: Runner<'_>, call: &Call<'_>, output: &mut OutputMut<'_>) -> Result<()> {
    for section in call.job.sections() {
        back_through(runner, call, &section, output).await?;
    }
    Ok(())
}

async fn back_through(
    runner: Runner<'_>,
    call: &Call<'_>,
    job: &Pooling,
    output: &mut OutputMut<'_>,
) -> Result<()> {
    let mut cuts = Cuts::widening(job);
    while let Some(piece) = cuts.next(|slab| runner.admit(slab)) {
        let (blocks, slab) = match piece {
            Piece::Fits(blocks, slab) => (blocks, slab),
            Piece::Stuck(_, error) => return Err(error),
        };
        let mut copies: [Option<Tensor>; 3] = Default::default();
        let part = |&(slot, _): &(Slot, _)| {
            let whole = view(call, slot, job.tensor(slot).expect("the job reads this slot"))?;
            Ok((slot, whole.crop(&job.ranges(blocks.of(job, slot)))?))
        };
        let (parts, mut data) = (call.data.iter().map(part).collect::<Result<Vec<_>>>()?, Vec::new());
        for ((slot, part), copy) in parts.iter().zip(&mut copies) {
            data.push((*slot, dense(part, copy)?));
        }
        let mut made = runner.run(&Call { job: slab.into(), data }).await?;
        let kept = cuts.kept();
        if kept != blocks.unpooled {
            made.values = made.values.view().crop(&job.ranges(kept.within(blocks.unpooled)))?.to_tensor()?;
        }
        paste(output, &job.output.crop(&job.ranges(kept))?, &made);
    }
    Ok(())
}

struct Memory<'a, 'b> {
    job: &'a Job,
    input: TensorView<'a>,
    output: OutputMut<'b>,
}

impl Store for Memory<'_, '_> {
    type Error = Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>> {
        self.input.crop(region)
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<()> {
        paste(&mut self.output, &self.job.output().crop(region)?, &output);
        Ok(())
    }
}
