//! What the TypeScript in `web/src` calls. Descriptions cross as JSON, and elements as bytes.

#![cfg(target_family = "wasm")]

mod call;
mod device;
mod error;
mod json;
mod planning;
mod pooler;
mod request;
mod shaders;
