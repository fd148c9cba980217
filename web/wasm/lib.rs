//! What the TypeScript in `web/src` calls. Descriptions cross as JSON, and elements as bytes.

#![cfg(target_family = "wasm")]

mod call;
#[cfg(feature = "gpu")]
mod device;
mod error;
#[cfg(feature = "gpu")]
mod planning;
mod pooler;
mod request;
#[cfg(feature = "gpu")]
mod shaders;
