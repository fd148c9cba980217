//! Calls whose tensors are all in host memory, and too large for the device.

use std::ops::Range;

use super::{Runner, Store, dense, ranges};
use crate::call::{Call, OutputMut};
use crate::geometry::{Cuts, Direction, Piece};
use crate::{Error, Job, Output, Result, Slot, Tensor, TensorInfo, TensorView};

pub(crate) async fn execute(runner: Runner<'_>, call: &Call<'_>, output: OutputMut<'_>) -> Result<()> {
    let job = &call.job;
    if matches!(job.direction, Direction::Forward | Direction::Peaks) {
        return forward(runner, job, view(call, Slot::Input)?, output).await;
    }
    if !job.op.reduce.selects() || call.bytes(Slot::Indices).is_some() {
        return back(runner, call, output).await;
    }
    // With the winners known, a slab needs nothing of the input outside itself.
    let op = job.op.clone().indices(job.cheapest_indices());
    let finder = Job::forward(&op, &job.unpooled)?;
    let mut winners = Output::zeroed(&finder)?;
    forward(runner, &finder, view(call, Slot::Input)?, winners.as_mut()).await?;
    let found = winners.indices;
    drop(winners.values);
    let job = Job::backward(&op, &job.unpooled, &job.pooled)?.with_saved_indices()?;
    let indices = (Slot::Indices, bytemuck::cast_slice(found.as_deref().unwrap_or_default()));
    let data =
        call.data.iter().copied().chain([indices]).filter(|(slot, _)| job.tensor(*slot).is_some()).collect();
    back(runner, &Call { job, data }, output).await
}

fn view<'a>(call: &Call<'a>, slot: Slot) -> Result<TensorView<'a>> {
    let (bytes, info) = call.bytes(slot).zip(call.job.tensor(slot)).expect("the call reads this slot");
    TensorView::from_bytes(bytes, info.clone())
}

async fn forward(runner: Runner<'_>, job: &Job, input: TensorView<'_>, output: OutputMut<'_>) -> Result<()> {
    runner.stream(job, &mut Memory { job, input, output }).await
}

async fn back(runner: Runner<'_>, call: &Call<'_>, mut output: OutputMut<'_>) -> Result<()> {
    let job = &call.job;
    let mut cuts = Cuts::widening(job);
    while let Some(piece) = cuts.next(|slab| runner.admit(slab)) {
        let (blocks, slab) = match piece {
            Piece::Fits(blocks, slab) => (blocks, slab),
            Piece::Stuck(_, error) => return Err(error),
        };
        let mut copies: [Option<Tensor>; 3] = Default::default();
        let part =
            |&(slot, _): &(Slot, _)| Ok((slot, view(call, slot)?.crop(&ranges(job, blocks.of(job, slot)))?));
        let (parts, mut data) = (call.data.iter().map(part).collect::<Result<Vec<_>>>()?, Vec::new());
        for ((slot, part), copy) in parts.iter().zip(&mut copies) {
            data.push((*slot, dense(part, copy)?));
        }
        let mut made = runner.engine.execute(&Call { job: slab, data }, runner.wait).await?;
        let kept = cuts.kept();
        if kept != blocks.unpooled {
            made.values = made.values.view().crop(&ranges(job, kept.within(blocks.unpooled)))?.to_tensor()?;
        }
        paste(job, &mut output, &ranges(job, kept), &made)?;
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
        paste(self.job, &mut self.output, region, &output)
    }
}

fn paste(job: &Job, whole: &mut OutputMut<'_>, region: &[Range<usize>], part: &Output) -> Result<()> {
    fn scatter<T: Copy>(into: &mut [T], place: &TensorInfo, size: usize, mut from: &[T]) {
        for run in place.runs() {
            let into = &mut into[run.start as usize * size..run.end as usize * size];
            into.copy_from_slice(from.split_off(..into.len()).expect("the part fills its region"));
        }
    }
    let place = job.output().crop(region)?;
    scatter(whole.values, &place, place.dtype().size(), part.values.as_bytes());
    if let (Some(into), Some(from)) = (&mut whole.indices, &part.indices) {
        scatter(into, &place, 1, from);
    }
    Ok(())
}
