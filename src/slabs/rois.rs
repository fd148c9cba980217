//! Regions of interest that are too large for a device. A slab is some channels of one batch item, and some of its boxes.

use super::runner::{Runner, dense};
use super::store::paste;
use crate::call::{Call, OutputMut};
use crate::geometry::{BATCH, Block, CHANNEL, RoiPooling};
use crate::{DType, Job, Output, Result, Slot, TensorInfo, TensorView};

pub async fn pool(
    runner: Runner<'_>,
    call: &Call<'_>,
    job: &RoiPooling,
    output: &mut OutputMut<'_>,
) -> Result<()> {
    let (layout, bytes) = (job.op.layout, |slot| call.bytes(slot).unwrap_or_default());
    let (features, channels) =
        (TensorView::from_bytes(bytes(Slot::Input), job.input.clone())?, job.sizes()[CHANNEL]);
    let read = |number| Some((number, job.read(bytes(Slot::Boxes), bytes(Slot::Indices), number)?));
    let mut boxes: Vec<_> = (0..job.boxes.shape()[0]).filter_map(read).collect();
    boxes.sort_by_key(|&(_, (item, _))| item);
    output.values.fill(0);

    let part = |info: &TensorInfo, item: usize, channels| {
        Block::whole(info, layout).with(BATCH, item..item + 1).with(CHANNEL, channels).to_ranges(layout, 4)
    };
    let mut waiting: Vec<_> = boxes.chunk_by(|a, b| a.1.0 == b.1.0).map(|own| (own, 0..channels)).collect();
    while let Some((own, channels)) = waiting.pop() {
        let map = features.crop(&part(&job.input, own[0].1.0, channels.clone()))?;
        let slab =
            Job::rois(&job.op, &map.info().packed(), &TensorInfo::new(DType::F32, [own.len(), 4]), None)?;
        match runner.check_fits(&slab) {
            Ok(()) => {}
            Err(_) if channels.len() > 1 => {
                let middle = channels.start.midpoint(channels.end);
                waiting.extend([(own, channels.start..middle), (own, middle..channels.end)]);
                continue;
            }
            Err(_) if own.len() > 1 => {
                waiting.extend(own.chunks(own.len().div_ceil(2)).map(|half| (half, channels.clone())));
                continue;
            }
            Err(error) => return Err(error),
        }
        let (corners, mut copy) = (own.iter().map(|&(_, (_, corners))| corners).collect::<Vec<_>>(), None);
        let data =
            vec![(Slot::Input, dense(&map, &mut copy)?), (Slot::Boxes, bytemuck::cast_slice(&corners))];
        let made = runner.run(&Call { job: slab, data }).await?.values;
        for (at, &(number, _)) in own.iter().enumerate() {
            let values = made.view().slice(0, at..at + 1)?.to_tensor()?;
            let place = job.output.crop(&part(&job.output, number, channels.clone()))?;
            paste(output, &place, &Output { values, indices: None });
        }
    }
    Ok(())
}
