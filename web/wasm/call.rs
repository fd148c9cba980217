//! One call from host data to host data, which JavaScript advances a slab at a time.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use js_sys::{Array, Uint8Array, Uint32Array};
use serde_json::Value;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};
use wgpu_pooling::{Bands, Output, Pooler, Saved, Tensor, TensorView};

use crate::error::{Failure, Result};
use crate::json::parse;
use crate::request::{descriptor, following, info_of_data, input_convention, region, tensor_info, wholes};

/// It owns all that it uses, so calls may overlap, and may outlive the pooler and the caller's arrays.
#[wasm_bindgen]
pub struct HostCall(Pin<Box<dyn Future<Output = Result<Answer>>>>);

/// Each result, and its indices. Only a pyramid has several.
type Answer = Vec<(Tensor, Option<Vec<u32>>)>;

#[wasm_bindgen]
impl HostCall {
    /// Copies in the data of a `JobRequest`. Nothing runs until the call is advanced.
    #[wasm_bindgen(constructor)]
    pub fn new(
        choice: &str,
        request: &str,
        input: Option<Uint8Array>,
        gradient: Option<Uint8Array>,
        indices: Option<Uint8Array>,
        weights: Option<Uint8Array>,
        boxes: Option<Uint8Array>,
    ) -> Result<Self> {
        let (pooler, request) = (crate::pooler::open(choice)?, parse(request)?);
        let (input, gradient, indices) = (copy::<u8>(input)?, copy::<u8>(gradient)?, copy::<u32>(indices)?);
        let (weights, boxes) = (copy::<u8>(weights)?, copy::<u8>(boxes)?);
        Ok(Self(Box::pin(async move {
            execute(
                &pooler,
                &request,
                [&input, &gradient, &weights, &boxes].map(Option::as_deref),
                indices.as_deref(),
            )
            .await
        })))
    }

    /// Gives each result's description, bytes and indices, or nothing if it has started a job on a
    /// device. The CPU and the reference always finish at once.
    #[wasm_bindgen(
        unchecked_return_type = "[string, Uint8Array<ArrayBuffer>, Uint32Array<ArrayBuffer> | undefined][] | undefined"
    )]
    pub fn advance(&mut self) -> Result<JsValue> {
        let Poll::Ready(output) = poll(self.0.as_mut()) else { return Ok(JsValue::UNDEFINED) };
        let results = Array::new();
        for (values, indices) in output? {
            let description = Value::from(values.info()).to_string().into();
            let indices =
                indices.map_or(JsValue::UNDEFINED, |indices| Uint32Array::from(&indices[..]).into());
            results.push(&Array::of3(&description, &Uint8Array::from(values.as_bytes()), &indices));
        }
        Ok(results.into())
    }
}

/// Nothing in these modules wakes a future, because JavaScript knows when to come back.
pub fn poll<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Poll<T> {
    future.poll(&mut Context::from_waker(Waker::noop()))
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
    [input, gradient, weights, boxes]: [Option<&[u8]>; 4],
    indices: Option<&[u32]>,
) -> Result<Answer> {
    let given = |key: &str, bytes| -> Result<_> {
        let elements = view(&request[key], Option::unwrap_or_default(bytes))?;
        match &request[key]["weights"] {
            Value::Null => Ok(elements),
            described => Ok(elements.with_weights(view(described, weights.unwrap_or_default())?)?),
        }
    };
    if request["call"] == "peaks" {
        let lists = pooler.peaks(&descriptor(request)?, given("input", input)?).await?;
        return Ok(vec![(lists.into_tensor(), None)]);
    }
    if request["call"] == "rois" {
        let items =
            indices.map(|indices| given("batchIndices", Some(bytemuck::cast_slice(indices)))).transpose()?;
        let pooled =
            pooler.rois(&descriptor(request)?, given("input", input)?, given("boxes", boxes)?, items).await?;
        return Ok(vec![(pooled, None)]);
    }
    if request["call"] == "levels" {
        let levels = pooler.pyramid(&descriptor(request)?, given("input", input)?).await?;
        return Ok(levels.into_iter().map(|level| (level, None)).collect());
    }
    let op = descriptor(request)?;
    let Output { values, indices, .. } = match request["call"].as_str() {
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
        Some("rgba") => pooler.run_picture(&op, given("input", input)?, Bands::new(3).with_alpha(3)).await?,
        _ => {
            let input = given("input", input)?;
            let convention = input_convention(request, input.info().shape().len())?;
            pooler
                .run_chain(&[vec![op], following(request)?].concat(), input.with_convention(convention))
                .await?
        }
    };
    Ok(vec![(values, indices)])
}

fn view<'a>(description: &Value, bytes: &'a [u8]) -> Result<TensorView<'a>> {
    let length = bytes.len() / tensor_info(description)?.dtype().size();
    Ok(TensorView::from_bytes(bytes, info_of_data(description, length)?)?)
}
