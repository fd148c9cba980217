//! The median, the quantile or the mode of a window that is larger than a slab. No summary of a part would do, so
//! the taps are counted here.

use std::collections::BTreeMap;

use super::store::Store;
use super::window::{Pooled, Window};
use crate::descriptor::Order;

pub fn pick<S: Store>(window: &mut Window<'_, S>, order: Order) -> Result<Vec<Pooled>, S::Error> {
    let (dtype, finish, place) = (window.job.unpooled.dtype(), window.job.finish(), window.job.place());
    let value = |key: u64| dtype.value(dtype.keys().bits(key));
    let picked: Vec<_> = match order {
        Order::Mode => modes(window)?.into_iter().map(|key| Some(finish.stored(value(key?)))).collect(),
        Order::Median | Order::Quantile => {
            let lows = select(window, &|count| place.among(count).0)?;
            let has_shares = lows.iter().flatten().any(|&(_, count)| place.among(count).1 > 0.0);
            let highs = if has_shares {
                select(window, &|count| (place.among(count).0 + 1).min(count - 1))?
            } else {
                lows.clone()
            };
            let between = |(low, high): (Option<_>, Option<_>)| {
                let ((low, count), (high, _)) = (low?, high?);
                Some(finish.between([low, high].map(value), place.among(count).1))
            };
            lows.into_iter().zip(highs).map(between).collect()
        }
    };
    let mut pooled: Vec<_> = picked.into_iter().map(|bits| (bits, 0)).collect();
    // A window with no weight is empty, which isn't the same as having only missing taps.
    if window.job.hides_empty_windows() && pooled.iter().any(|(bits, _)| bits.is_none()) {
        let mut is_empty = vec![true; pooled.len()];
        window.scan_weighed(&mut |tap| is_empty[tap.owner] = false)?;
        pooled
            .iter_mut()
            .zip(is_empty)
            .filter(|(_, is)| *is)
            .for_each(|((bits, _), _)| *bits = Some(finish.empty));
    }
    Ok(pooled)
}

/// What is known of the tap that one channel wants: its key's leading bytes, and its place among the taps that have those.
#[derive(Clone, Copy, Default)]
struct Search {
    prefix: u64,
    place: Option<u64>,
    nan: Option<u64>,
    count: u64,
}

/// For each channel with any taps, the key at this `place` among their number, and that number. Each reading of the
/// window finds one more byte of each key, so memory doesn't grow with it.
fn select<S: Store>(
    window: &mut Window<'_, S>,
    place: &dyn Fn(u64) -> u64,
) -> Result<Vec<Option<(u64, u64)>>, S::Error> {
    let dtype = window.job.unpooled.dtype();
    let (keys, mut searches) = (dtype.keys(), vec![Search::default(); window.count()]);
    for shift in (0..dtype.size()).rev().map(|byte| 8 * byte) {
        let mut counts = vec![[0_u64; 256]; searches.len()];
        window.scan(&mut |owner, bits| {
            let key = keys.key(bits);
            if keys.is_nan(bits) {
                searches[owner].nan = Some(key);
            }
            counts[owner][(key >> shift) as usize % 256] +=
                u64::from(key >> shift >> 8 == searches[owner].prefix);
        })?;
        for (search, counts) in searches.iter_mut().zip(counts) {
            search.count = search.count.max(counts.iter().sum());
            let mut place = search.place.unwrap_or_else(|| place(search.count.max(1)));
            let byte =
                counts.iter().position(|&count| place.checked_sub(count).map(|rest| place = rest).is_none());
            search.place = byte.map(|_| place);
            search.prefix = search.prefix << 8 | byte.unwrap_or(0) as u64;
        }
    }
    Ok(searches
        .iter()
        .map(|search| Some((search.nan.or(search.place.map(|_| search.prefix))?, search.count)))
        .collect())
}

/// It holds a count for each different value, of which labels have few.
fn modes<S: Store>(window: &mut Window<'_, S>) -> Result<Vec<Option<u64>>, S::Error> {
    let keys = window.job.unpooled.dtype().keys();
    let mut counts = vec![BTreeMap::<u64, u64>::new(); window.count()];
    window.scan(&mut |owner, bits| *counts[owner].entry(keys.key(bits)).or_default() += 1)?;
    // Of equal maxima the last is kept, which is the lowest key.
    Ok(counts.iter().map(|counts| Some(*counts.iter().rev().max_by_key(|(_, count)| **count)?.0)).collect())
}
