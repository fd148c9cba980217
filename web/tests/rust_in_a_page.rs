//! A Rust program that pools through wgpu in a page. `rust.spec.ts` builds it and checks its answers.

#![cfg(target_family = "wasm")]

use serde_json::json;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};
use wgpu_pooling::{Backend, Indices, Pool, Pooler, Saved, TensorView};

/// Takes the maxima of pairs of `values` within a memory budget, goes back, and tells what it got as JSON.
#[wasm_bindgen]
pub async fn pool(values: Vec<f32>, memory_budget: u32) -> Result<String, JsError> {
    let pooler = Pooler::with_backend(Backend::Gpu).await?.with_memory_budget(memory_budget.into());
    let op = Pool::max(2).indices(Indices::Plane);
    let input = TensorView::new(&values, [1, 1, values.len()])?;
    let pooled = pooler.run(&op, &input).await?;
    let back = pooler.backward(&op, &pooled.values, Saved::input(&input)).await?;
    let answers = json!({
        "device": pooler.device_name(),
        "values": pooled.values.as_slice::<f32>()?,
        "indices": pooled.indices,
        "gradient": back.values.as_slice::<f32>()?,
    });
    Ok(answers.to_string())
}
