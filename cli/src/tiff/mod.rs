//! TIFF files as arrays of pages, rows, columns and bands.

mod fax;
mod read;
mod tags;
mod write;

pub use read::{Reader, Samples};
pub use tags::take_orientation;
pub use write::write;
