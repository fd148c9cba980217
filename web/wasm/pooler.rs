//! A back end for calls from host data to host data.

use std::pin::pin;
use std::task::Poll;

use js_sys::Uint8Array;
use serde_json::json;
use wasm_bindgen::prelude::wasm_bindgen;
use wgpu_pooling::Pooler;

use crate::call::{HostCall, poll};
use crate::error::Result;
use crate::request::{job, parse};

#[wasm_bindgen]
pub struct Engine(pub(crate) Pooler);

#[wasm_bindgen]
impl Engine {
    /// Opens the CPU back end or the reference.
    pub fn open(backend: &str) -> Result<Engine> {
        match poll(pin!(Pooler::with_backend(backend.parse()?))) {
            Poll::Ready(pooler) => Ok(Self(pooler?)),
            Poll::Pending => unreachable!("only wgpu has to wait for a back end"),
        }
    }

    /// The back end, why it is that one, and the device's name.
    pub fn describe(&self) -> String {
        json!({ "backend": self.0.backend().name(), "reason": self.0.reason(), "deviceName": self.0.device_name() }).to_string()
    }

    /// The names of the kernels that would run a `JobRequest`.
    pub fn kernels(&self, request: &str) -> Result<Vec<String>> {
        Ok(self.0.kernels(&job(&parse(request)?)?)?)
    }

    /// Copies in the data of a `JobRequest`. Nothing runs until the call is advanced.
    pub fn call(
        &self,
        request: &str,
        input: Option<Uint8Array>,
        gradient: Option<Uint8Array>,
        indices: Option<Uint8Array>,
    ) -> Result<HostCall> {
        HostCall::new(self.0.clone(), request, [input, gradient, indices])
    }
}
