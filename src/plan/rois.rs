//! The one pass that pools regions of interest. A thread has one bin of one box, in one channel or in four.

use super::kernel::{Family, Recipe, RoiKernel, ThreadShape, Traversal};
use super::operand::Operand;
use super::params::{self, Params};
use super::pass::{Lattice, Pass, Passes};
use super::reduction::Reduction;
use super::{MAX_COUNT, Target};
use crate::geometry::{BATCH, CHANNEL, RoiPooling, has_channels_last};
use crate::{Error, Result, RoiMethod, Slot, TensorInfo};

/// One thread makes a whole bin, however large its box turns out to be.
const MOST_SAMPLES: u64 = 1 << 22;
const MOST_ROWS: u64 = 1 << 14;

/// The most samples that a thread visits along x and y.
fn most_samples(job: &RoiPooling) -> [u64; 2] {
    [0, 1].map(|axis| job.ratio().map_or(job.sizes()[axis] as u64 + 8, u64::from))
}

pub fn check_supported(job: &RoiPooling) -> Result<()> {
    let [columns, rows] = most_samples(job);
    Error::check_limit("on a GPU, the number of rows that one bin of a box can have", rows, MOST_ROWS)?;
    Error::check_limit(
        "on a GPU, the number of samples that one bin of a box can have",
        columns * rows,
        MOST_SAMPLES,
    )
}

/// A tensor with a row for each box. An element of 64 bits is a row of two words.
fn rows(slot: Slot, info: &TensorInfo) -> Operand {
    let (words, strides) = (info.dtype().words() as u64, info.strides());
    let columns = info.shape().get(1).map_or(words, |&columns| columns as u64);
    Operand {
        element_size: info.dtype().size() as u64 / words,
        offset: info.offset() * words,
        strides: [strides.get(1).copied().unwrap_or(1), 0, 0, 0, strides[0] * words],
        ..Operand::in_rows(slot, columns, 1, info.shape()[0] as u32)
    }
}

pub fn passes(job: &RoiPooling, target: &Target) -> Result<Passes> {
    if job.output.element_count() == 0 {
        return Ok(Passes::default());
    }
    Error::check_limit(
        "the number of pooled elements of all the boxes",
        job.output.element_count(),
        MAX_COUNT,
    )?;
    let (layout, method, tuning) = (job.op.layout, job.op.method, target.class.tuning());
    let (input, output) =
        (Operand::new(Slot::Input, &job.input, layout), Operand::new(Slot::Output, &job.output, layout));
    let items = job.items.as_ref().map(|items| rows(Slot::Indices, items));
    let operands = [Some(input), items, Some(rows(Slot::Boxes, &job.boxes)), Some(output), None, None];
    operands.iter().flatten().try_for_each(|operand| operand.check_binding(target))?;

    let are_packed =
        [input, output].iter().all(|it| it.strides[CHANNEL] == 1) && input.sizes[CHANNEL].is_multiple_of(4);
    let channels_last = has_channels_last(&job.input, layout);
    let channels = if channels_last && are_packed { 4 } else { 1 };
    let shape = ThreadShape::strip(1, channels);
    let mut turn = if method == RoiMethod::Max { 4 } else { job.ratio().unwrap_or(2).min(4) };
    let [columns, rows] = most_samples(job);
    while rows * (columns.div_ceil(turn.into()) + 2) > tuning.most_turns {
        turn *= 2;
    }
    let kernel =
        RoiKernel { method, boxes: job.boxes.dtype(), item_words: items.map_or(1, |items| items.sizes[0]) };
    let plain = Recipe::plain(
        Traversal::Rois(kernel),
        Reduction::Key { lowest: false },
        shape,
        job.input.dtype(),
        tuning.group_size,
    );
    let [shift, least_length] = job.shift_and_least_length();
    let rois = params::Rois {
        size: [input.sizes[0], input.sizes[1]],
        items: input.sizes[BATCH],
        first_corner: job.boxes.shape()[1] as u32 - 4,
        scale: job.scale(),
        shift,
        least_length,
        ratio: job.ratio().unwrap_or(0),
    };
    let mut pass = Pass {
        family: Family::General,
        recipe: Recipe { turn, channels_last, grid_axes: [true, true, false, true], ..plain },
        operands,
        loads_at: Lattice::new(1, channels),
        stores_at: Lattice::new(1, channels),
        params: Params { rois, ..Default::default() },
        table: Vec::new(),
        threads: 0,
        loads: job.loads(),
        by_words: None,
    };
    pass.set_grid([job.bins[0], job.bins[1], 1, input.sizes[CHANNEL] / channels], output.sizes[BATCH]);
    Ok((vec![pass], 0))
}
