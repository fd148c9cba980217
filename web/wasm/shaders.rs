//! The text of the kernels that were used last. Writing a shader takes far longer than planning its job.

use std::cell::RefCell;

use wgpu_pooling::{Dispatch, KernelKey};

/// A shader has about 25 kB of text, so these take about 3 MB.
const CAPACITY: usize = 128;

thread_local! {
    /// The most recently used is last.
    static RECENT: RefCell<Vec<(KernelKey, String)>> = const { RefCell::new(Vec::new()) };
}

/// The same as `Dispatch::wgsl`.
pub fn wgsl(dispatch: &Dispatch) -> String {
    let key = dispatch.key();
    RECENT.with_borrow_mut(|recent| {
        let known = recent.iter().rposition(|(other, _)| *other == key);
        let text = known.map_or_else(|| dispatch.wgsl(), |at| recent.remove(at).1);
        if recent.len() == CAPACITY {
            recent.remove(0);
        }
        recent.push((key, text.clone()));
        text
    })
}
