//! Host tensors that are too large to pool at once, a slab at a time. Each file uses only those before it here:
//! `store`, `runner`, `section`, `window`, `parts`, `overlapping`, `totals`, `order`, `peaks`, `rois`, `poolings`,
//! `upstream`, `chains`, `stream` and `memory`.

mod chains;
mod memory;
mod order;
mod overlapping;
mod parts;
mod peaks;
mod poolings;
mod rois;
mod runner;
mod section;
mod store;
mod stream;
mod totals;
#[cfg(not(target_family = "wasm"))]
mod upstream;
mod window;

pub(crate) use memory::execute;
pub(crate) use runner::Runner;
pub use store::Store;
pub(crate) use store::paste;
pub(crate) use stream::stream;
