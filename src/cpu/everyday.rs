//! What the `cpu-everyday` feature leaves out, to keep a web page's download small. The `cpu` feature has it all.

use crate::{Error, ErrorKind, Result};

/// Prepares something that few pages need. Without the `cpu` feature, its code is never linked.
pub fn rarely<T>(prepare: impl FnOnce() -> Result<T>) -> Result<T> {
    if cfg!(feature = "cpu") {
        return prepare();
    }
    let reason =
        "this call is beyond the everyday part of the CPU back end; turn on wgpu-pooling's `cpu` feature";
    Err(Error::descriptor("backend", reason).with_kind(ErrorKind::NotBuilt))
}
