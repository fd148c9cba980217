//! Calls from host data to host data.

use js_sys::{Array, Promise, Uint8Array, Uint32Array};
use serde_json::{Value, json};
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};
use wasm_bindgen_futures::future_to_promise;
use wgpu_pooling::{Output, Pool, Pooler, Saved, TensorView};

use crate::error::{Failure, Result};
use crate::request::{describe, info_of_data, job, parse, region, tensor_info, wholes};

#[wasm_bindgen]
pub struct Engine(Pooler);

#[wasm_bindgen]
impl Engine {
    pub async fn open(backend: Option<String>) -> Result<Engine> {
        let pooler = match backend {
            Some(name) => Pooler::with_backend(name.parse()?).await,
            None => Pooler::new().await,
        };
        Ok(Self(pooler?))
    }

    /// Has no effect on the CPU.
    #[wasm_bindgen(js_name = setMemoryBudget)]
    pub fn set_memory_budget(&mut self, bytes: &str) -> Result<()> {
        let bytes = crate::request::whole("memoryBudget", &parse(bytes)?)?;
        self.0 = self.0.clone().with_memory_budget(bytes);
        Ok(())
    }

    /// The back end, why it is that one, and the device's name.
    pub fn describe(&self) -> String {
        json!({ "backend": self.0.backend().name(), "reason": self.0.reason(), "deviceName": self.0.device_name() }).to_string()
    }

    #[wasm_bindgen(unchecked_return_type = "GPUDevice | undefined")]
    pub fn device(&self) -> JsValue {
        #[cfg(feature = "gpu")]
        if let Some(device) = self.0.gpu().and_then(|gpu| gpu.device().as_webgpu()) {
            return device.into();
        }
        JsValue::UNDEFINED
    }

    /// The names of the kernels that would run a `JobRequest`.
    pub fn kernels(&self, request: &str) -> Result<Vec<String>> {
        Ok(self.0.kernels(&job(&parse(request)?)?)?)
    }

    /// Runs a `JobRequest`. The future owns all that it uses, so calls may overlap, and may
    /// outlive this object and the caller's arrays.
    #[wasm_bindgen(
        unchecked_return_type = "Promise<[string, Uint8Array<ArrayBuffer>, Uint32Array<ArrayBuffer> | undefined]>"
    )]
    pub fn execute(
        &self,
        request: String,
        input: Option<Uint8Array>,
        gradient: Option<Uint8Array>,
        indices: Option<Uint8Array>,
    ) -> Promise {
        let pooler = self.0.clone();
        let copies = (copy::<u8>(input), copy::<u8>(gradient), copy::<u32>(indices));
        future_to_promise(async move {
            let (input, gradient, indices) = (copies.0?, copies.1?, copies.2?);
            let data = [input.as_deref(), gradient.as_deref()];
            let Output { values, indices, .. } =
                execute(&pooler, &parse(&request)?, data, indices.as_deref()).await?;
            let indices =
                indices.map_or(JsValue::UNDEFINED, |indices| Uint32Array::from(&indices[..]).into());
            Ok(Array::of3(
                &describe(values.info()).to_string().into(),
                &Uint8Array::from(values.as_bytes()),
                &indices,
            )
            .into())
        })
    }
}

/// Copies an array in. Left to wasm-bindgen, one that doesn't fit would stop the module.
fn copy<T: bytemuck::Pod>(bytes: Option<Uint8Array>) -> Result<Option<Vec<T>>> {
    let Some(bytes) = bytes else { return Ok(None) };
    let length = bytes.length() as usize;
    let too_large =
        |()| Failure::new("outOfMemory", format_args!("not enough memory for a tensor of {length} bytes"));
    let mut elements = bytemuck::allocation::try_zeroed_vec(length / size_of::<T>()).map_err(too_large)?;
    bytes.copy_to(bytemuck::cast_slice_mut(&mut elements));
    Ok(Some(elements))
}

async fn execute(
    pooler: &Pooler,
    request: &Value,
    [input, gradient]: [Option<&[u8]>; 2],
    indices: Option<&[u32]>,
) -> Result<Output> {
    let op = Pool::from_json(request["op"].as_str().unwrap_or_default())?;
    let given = |key: &str, bytes| view(&request[key], Option::unwrap_or_default(bytes));
    Ok(match request["call"].as_str() {
        Some("backward") => {
            let saved = match input {
                Some(_) => Saved::input(given("input", input)?),
                None => Saved::info(&tensor_info(&request["input"])?),
            };
            pooler
                .backward(
                    &op,
                    given("gradient", gradient)?,
                    indices.into_iter().fold(saved, Saved::with_indices),
                )
                .await?
        }
        Some("unpool") => {
            let shape = wholes("shape", &request["shape"])?;
            pooler.unpool(&op, given("input", input)?, indices.unwrap_or_default(), &shape).await?
        }
        Some("region") => {
            pooler.run_region(&region(&request["whole"], &request["region"])?, given("input", input)?).await?
        }
        _ => pooler.run(&op, given("input", input)?).await?,
    })
}

fn view<'a>(description: &Value, bytes: &'a [u8]) -> Result<TensorView<'a>> {
    let length = bytes.len() / tensor_info(description)?.dtype().size();
    Ok(TensorView::from_bytes(bytes, info_of_data(description, length)?)?)
}
