//! The GPU back end. Rust cuts each call into jobs that fit and plans them, and the TypeScript runs the plans.

use std::cell::RefCell;

use serde_json::Value;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};
use wgpu_pooling::{Job, Program, Runtime, Slot, Target};

use crate::call::HostCall;
use crate::error::Result;
use crate::planning::describe_program;

// The slices are views of this module's memory, which are valid only until the method returns.
// Neither method may throw, because an exception would pass through Rust without cleaning up.
#[wasm_bindgen]
extern "C" {
    /// The `Transfer` of `src/gpu/transfer.ts`.
    pub type Transfer;

    #[wasm_bindgen(method)]
    fn start(
        this: &Transfer,
        plan: &str,
        input: Option<&[u8]>,
        gradient: Option<&[u8]>,
        indices: Option<&[u8]>,
        weights: Option<&[u8]>,
        boxes: Option<&[u8]>,
    );

    #[wasm_bindgen(method)]
    fn read(this: &Transfer, slot: &str, into: &mut [u8]);
}

thread_local! {
    /// The transfer of the call that is being advanced. Overlapping calls share a runtime, so it can't hold one.
    static TRANSFER: RefCell<Option<Transfer>> = const { RefCell::new(None) };
}

fn with_transfer(work: impl FnOnce(&Transfer)) {
    TRANSFER.with_borrow(|transfer| work(transfer.as_ref().expect("a call on a device has a transfer")));
}

pub struct Device(pub Target);

impl Runtime for Device {
    fn target(&self) -> &Target {
        &self.0
    }

    fn start(&self, job: &Job, data: &[(Slot, &[u8])]) -> wgpu_pooling::Result<()> {
        let mut plan = describe_program(&Program::new(job, &self.0)?);
        plan["bufferSizes"] = Value::from(job)["bufferSizes"].take();
        let [input, gradient, indices, weights, boxes] =
            [Slot::Input, Slot::Gradient, Slot::Indices, Slot::Weights, Slot::Boxes]
                .map(|slot| data.iter().find(|(given, _)| *given == slot).map(|(_, bytes)| *bytes));
        with_transfer(|transfer| transfer.start(&plan.to_string(), input, gradient, indices, weights, boxes));
        Ok(())
    }

    fn read(&self, slot: Slot, into: &mut [u8]) {
        with_transfer(|transfer| transfer.read(slot.name(), into));
    }
}

#[wasm_bindgen]
impl HostCall {
    /// `advance`, which first reads the results of the transfer's last job and then may start its next.
    #[wasm_bindgen(
        js_name = advanceOn,
        unchecked_return_type = "[string, Uint8Array<ArrayBuffer>, Uint32Array<ArrayBuffer> | undefined][] | undefined"
    )]
    pub fn advance_on(&mut self, transfer: Transfer) -> Result<JsValue> {
        TRANSFER.set(Some(transfer));
        let result = self.advance();
        TRANSFER.set(None);
        result
    }
}
