//! TIFF files as arrays of pages, rows, columns and bands.

mod fax;
pub mod geo;
mod read;
mod stack;
mod tags;
mod write;

pub use read::{Reader, Samples};
pub use stack::Stack;
pub use tags::take_orientation;
pub use write::write;
