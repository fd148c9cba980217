//! TIFF files as arrays of pages, rows, columns and bands.

mod describe;
mod entries;
mod fax;
mod file;
mod gaps;
mod read;
mod tags;
mod write;

pub use describe::Samples;
pub use read::Reader;
pub use tags::take_orientation;
pub use write::write;
