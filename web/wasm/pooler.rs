//! Back ends, which a `Choice` of `src/runner.ts` names. They hold no state, so any module can take any call.

use std::pin::pin;
use std::task::Poll;

use wasm_bindgen::prelude::wasm_bindgen;
use wgpu_pooling::Pooler;
use wgpu_pooling::external::{DEFAULT_MEMORY_BUDGET, object};

use crate::call::poll;
use crate::device::Device;
use crate::error::Result;
use crate::json::parse;
use crate::planning::target;
use crate::request::{job, whole};

pub fn open(choice: &str) -> Result<Pooler> {
    let choice = parse(choice)?;
    let memory_budget =
        choice.get("memoryBudget").map_or(Ok(DEFAULT_MEMORY_BUDGET), |bytes| whole("memoryBudget", bytes))?;
    if let Some(device) = choice.get("target") {
        return Ok(Pooler::with_external_runtime(Device { target: target(device)?, memory_budget }));
    }
    match poll(pin!(Pooler::with_backend(choice["backend"].as_str().unwrap_or_default().parse()?))) {
        Poll::Ready(pooler) => Ok(pooler?),
        Poll::Pending => unreachable!("only wgpu has to wait for a back end"),
    }
}

/// Whether this module has the CPU back end.
#[wasm_bindgen(js_name = hasCpu)]
pub fn has_cpu() -> bool {
    cfg!(feature = "cpu")
}

/// Whether it has the code that few pages need.
#[wasm_bindgen(js_name = isWhole)]
pub fn is_whole() -> bool {
    !cfg!(pooling_light)
}

/// Checks a choice, and gives its back end, why it is that one, and the device's name.
#[wasm_bindgen(js_name = describeBackend)]
pub fn describe_backend(choice: &str) -> Result<String> {
    let pooler = open(choice)?;
    let description = object(vec![
        ("backend", pooler.backend().name().into()),
        ("reason", pooler.reason().into()),
        ("deviceName", pooler.device_name().into()),
    ]);
    Ok(description.to_string())
}

/// The names of the kernels that would run a `JobRequest`.
#[wasm_bindgen]
pub fn kernels(choice: &str, request: &str) -> Result<String> {
    Ok(serde_json::Value::from(open(choice)?.kernels(&job(&parse(request)?)?)?).to_string())
}
