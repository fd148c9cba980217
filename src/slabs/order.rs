//! The median or the mode of a window that is larger than a slab. No summary of a part would do, so
//! the taps are counted here.

use std::collections::BTreeMap;

use super::store::Store;
use super::window::{Pooled, Window};
use crate::descriptor::Order;

pub fn pick<S: Store>(window: &mut Window<'_, S>, order: Order) -> Result<Vec<Pooled>, S::Error> {
    let picked = match order {
        Order::Median => medians(window)?,
        Order::Mode => modes(window)?,
    };
    let (dtype, finish) = (window.job.unpooled.dtype(), window.job.finish());
    let element = |key: u64| finish.stored(dtype.value(dtype.keys().bits(key)));
    let mut pooled: Vec<_> = picked.into_iter().map(|key| (key.map(element), 0)).collect();
    // A window with no weight is empty, which isn't the same as having only missing taps.
    if window.job.has_weights() && pooled.iter().any(|(bits, _)| bits.is_none()) {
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

/// What is known of one channel's median: its key's leading bytes, and its place among the taps that have those.
#[derive(Clone, Copy, Default)]
struct Search {
    prefix: u64,
    place: Option<u64>,
    nan: Option<u64>,
}

/// Each reading of the window finds one more byte of each median's key, so memory doesn't grow with it.
fn medians<S: Store>(window: &mut Window<'_, S>) -> Result<Vec<Option<u64>>, S::Error> {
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
            let mut place = search.place.unwrap_or(counts.iter().sum::<u64>() / 2);
            let byte =
                counts.iter().position(|&count| place.checked_sub(count).map(|rest| place = rest).is_none());
            search.place = byte.map(|_| place);
            search.prefix = search.prefix << 8 | byte.unwrap_or(0) as u64;
        }
    }
    Ok(searches.iter().map(|search| search.nan.or(search.place.map(|_| search.prefix))).collect())
}

/// It holds a count for each different value, of which labels have few.
fn modes<S: Store>(window: &mut Window<'_, S>) -> Result<Vec<Option<u64>>, S::Error> {
    let keys = window.job.unpooled.dtype().keys();
    let mut counts = vec![BTreeMap::<u64, u64>::new(); window.count()];
    window.scan(&mut |owner, bits| *counts[owner].entry(keys.key(bits)).or_default() += 1)?;
    // Of equal maxima the last is kept, which is the lowest key.
    Ok(counts.iter().map(|counts| Some(*counts.iter().rev().max_by_key(|(_, count)| **count)?.0)).collect())
}
