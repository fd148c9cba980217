//! The panics of other libraries that stand for errors.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// A decoder's panic becomes an error, and so does wgpu's at a lost device. Printing them as well would
/// only look like a crash.
pub fn silence_expected() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_lost =
            panic.payload_as_str().is_some_and(|message| message.starts_with("Error in Device::poll"));
        if !is_lost && !IS_DECODING.get() {
            usual(panic);
        }
    }));
}

pub fn decoding<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = IS_DECODING.replace(true);
    let result = catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(outer);
    result.unwrap_or_else(|_| {
        Err(anyhow!("it is damaged, or of a kind that the decoder fails on; save it again"))
    })
}
