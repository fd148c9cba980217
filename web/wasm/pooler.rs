//! Back ends, which a `Choice` of `src/runner.ts` names. They hold no state, so any module can take any call.

use std::pin::pin;
use std::task::Poll;

use serde_json::Value;
use wasm_bindgen::prelude::wasm_bindgen;
use wgpu_pooling::{Backend, Error, ErrorKind, Job, Pooler};

use crate::call::poll;
use crate::device::Device;
use crate::error::Result;
use crate::json::{object, parse};
use crate::planning::target;
use crate::request::{job, jobs, whole};

pub fn open(choice: &str) -> Result<Pooler> {
    let choice = parse(choice)?;
    let opened = match (choice.get("target"), choice["failure"].as_str()) {
        (Some(device), _) => Ok(Pooler::with_runtime(Device(target(device)?))),
        (None, Some("noAdapter")) => Err(Error::no_adapter("")),
        (None, Some(failure)) => Err(Error::device(failure)),
        (None, None) => {
            match poll(pin!(Pooler::with_backend(choice["backend"].as_str().unwrap_or_default().parse()?))) {
                Poll::Ready(pooler) => pooler,
                Poll::Pending => unreachable!("only wgpu has to wait for a back end"),
            }
        }
    };
    let pooler = if choice["chooses"] == true { Pooler::gpu_or_cpu(opened) } else { opened }?;
    let budget = choice.get("memoryBudget").map(|bytes| whole("memoryBudget", bytes)).transpose()?;
    Ok(budget.into_iter().fold(pooler, Pooler::with_memory_budget))
}

/// Whether this module has all of the CPU back end.
#[wasm_bindgen(js_name = hasWholeCpu)]
pub fn has_whole_cpu() -> bool {
    cfg!(feature = "cpu")
}

/// Checks a choice, and gives its back end, why it is that one, and the device's name.
#[wasm_bindgen(js_name = describeBackend)]
pub fn describe_backend(choice: &str) -> Result<String> {
    let pooler = open(choice)?;
    let (backend, reason) = (pooler.backend().name(), pooler.reason());
    Ok(object([
        ("backend", backend.into()),
        ("reason", reason.into()),
        ("deviceName", pooler.device_name().into()),
    ])
    .to_string())
}

/// Whether the CPU is to run a `JobRequest`, in this module or in one that has it. An invalid one stays where it is.
#[wasm_bindgen(js_name = goesToCpu)]
pub fn goes_to_cpu(choice: &str, request: &str) -> Result<bool> {
    let pooler = open(choice)?;
    let goes = |job: &Job| match pooler.for_job(job) {
        Ok(pooler) => pooler.backend() == Backend::Cpu,
        Err(error) => error.kind() == ErrorKind::NotBuilt,
    };
    Ok(jobs(&parse(request)?).is_ok_and(|jobs| jobs.iter().any(goes)))
}

/// The names of the kernels that would run a `JobRequest`.
#[wasm_bindgen]
pub fn kernels(choice: &str, request: &str) -> Result<String> {
    Ok(Value::from(open(choice)?.kernels(&job(&parse(request)?)?)?).to_string())
}
