//! Turns the errors that wgpu would panic with into [`Error::Device`].

use super::wgpu;
use crate::{Error, Result};

/// Does `work` inside error scopes, and gives its result and the device's verdict on it. There is
/// no await between push and pop, so overlapping calls can't catch each other's errors.
pub fn watch<T, F: FnOnce() -> T>(
    device: &wgpu::Device,
    work: F,
) -> (T, Verdict<impl Future<Output = Option<wgpu::Error>> + use<T, F>>) {
    let [validation, internal, memory] =
        filters(cfg!(target_family = "wasm")).map(|filter| device.push_error_scope(filter));
    let result = work();
    // A failed allocation also makes whatever uses it invalid, so it is the one to report.
    (result, Verdict([memory, internal, validation].map(wgpu::ErrorScopeGuard::pop)))
}

/// Where an internal error can't be read, it shows as the validation error of whatever uses the object that failed.
fn filters(is_browser: bool) -> [wgpu::ErrorFilter; 3] {
    use super::wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let is_readable = !is_browser || super::super::READS_A_BROWSERS_INTERNAL_ERRORS;
    [Validation, if is_readable { Internal } else { Validation }, OutOfMemory]
}

pub struct Verdict<F>([F; 3]);

impl<F: Future<Output = Option<wgpu::Error>>> Verdict<F> {
    pub async fn wait(self) -> Result<()> {
        for scope in self.0 {
            if let Some(error) = scope.await {
                return Err(Error::device(error));
            }
        }
        Ok(())
    }
}

/// Does `work` inside error scopes, for callers that aren't `async`. A native device gives its verdict
/// at once. A browser doesn't, so there no scopes are used, and errors go to the caller's own.
pub fn checked<T>(device: &wgpu::Device, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if cfg!(target_family = "wasm") {
        return work();
    }
    let (result, verdict) = watch(device, work);
    pollster::block_on(verdict.wait())?;
    result
}

#[test]
fn in_a_browser_only_wgpu_31_asks_for_internal_errors() {
    let asks = [false, true].map(|is_browser| filters(is_browser).contains(&wgpu::ErrorFilter::Internal));
    assert_eq!(asks, [true, module_path!().contains("wgpu31")]);
}
