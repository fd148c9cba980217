//! Windows that reach far into a border. The loops take memory for all that a window spans, so such a window is
//! replaced by a shorter one that gives the same result, and is refused if there is none.

use crate::descriptor::Combine;
use crate::geometry::{Axis, CHANNEL, Frame, Pooling};
use crate::{Error, Result};

/// The most elements that a window may span along an axis, unless the axis has a quarter as many.
const WIDEST: u64 = 1 << 20;
/// The most rows of a window, and the most taps of a median's, unless a channel has a sixteenth as many elements.
const MOST_ROWS: u64 = 1 << 21;
const MOST_SORTED: u64 = 1 << 24;

pub fn narrowed(mut job: Pooling) -> Result<Pooling> {
    let Some(frame) = job.frame() else { return Ok(job) };
    let has_repeats =
        matches!(job.op.reduce.combine(), Combine::Extreme { .. }) && job.op.min_count.is_none();
    for along in 0..3 {
        let (axis, whole) = (job.axes[along], job.whole[along] as u64);
        if u64::from(axis.extent()) > 4 * whole + 64 && !axis.is_clipped() && job.stencil.is_none() {
            (job.axes[along], job.corner[along]) = shortened(axis, &frame, along, has_repeats);
        }
        let what = "with a border, the number of elements that a window spans";
        Error::check_limit(what, job.axes[along].extent().into(), WIDEST.max(4 * whole))?;
    }
    let room = job.whole[..CHANNEL].iter().fold(16_u64, |room, &size| room.saturating_mul(size as u64));
    let [_, tall, deep] = job.axes.map(|axis| u64::from(axis.taps));
    Error::check_limit("with a border, the number of rows in a window", tall * deep, MOST_ROWS.max(room))?;
    if let Combine::Order(_) = job.op.reduce.combine() {
        let what = format_args!("with a border, the number of taps in the window of a {}", job.op.reduce);
        Error::check_limit(what, job.most_taps(), MOST_SORTED.max(room))?;
    }
    Ok(job)
}

/// Windows whose taps have the same elements, and where they begin. If `drops_repeats`, they may have each fewer times.
fn shortened(axis: Axis, frame: &Frame, along: usize, drops_repeats: bool) -> (Axis, i64) {
    let (mut corner, mut taps, mut step) =
        (frame.corner[along], i64::from(axis.taps), i64::from(axis.dilation));
    let (whole, travel) = (frame.whole[along], i64::from(axis.outputs - 1) * i64::from(axis.stride));
    if let Some(period) = frame.period(along) {
        // It still begins in the border, so that the job still has one.
        (corner, step) = (corner.rem_euclid(period) - period, (step - 1) % period + 1);
        taps = if drops_repeats { taps.min(period) } else { taps };
    } else {
        let taps_before = |corner: i64, step: i64, place: i64| (place - corner + step - 1).div_euclid(step);
        // In every window, this many taps are before the input.
        let early = taps_before(corner, step, -travel).clamp(0, taps);
        if step > travel + whole {
            // Only the next tap is ever inside it.
            let next = (corner + early * step).min(whole);
            step = travel + whole + 1;
            corner = next - early * step;
        }
        if drops_repeats {
            let dropped = (early - 1).max(0);
            corner += dropped * step;
            taps = (taps - dropped).min(taps_before(corner, step, whole).max(0) + 1);
        }
    }
    let (mut short, Ok(size)) = (axis, u32::try_from(travel + (taps - 1) * step + 1)) else {
        return (axis, frame.corner[along]);
    };
    (short.size, short.taps, short.dilation) = (size, taps as u32, if taps > 1 { step as u32 } else { 1 });
    short.stride = if axis.outputs > 1 { axis.stride } else { short.taps };
    if size <= axis.size { (short, corner) } else { (axis, frame.corner[along]) }
}
