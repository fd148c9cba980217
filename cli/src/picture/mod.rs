//! Pictures that are held whole: decoding, averaging and encoding them, and drawing a sheet of them.

mod decode;
mod encode;
mod light;
mod pixels;
pub mod sheet;

pub use decode::{EXPANDED, decode, format};
pub use encode::encode;
pub use light::Light;
pub use pixels::{MOST_BYTES, check_size, from_image, to_image, turn, unpack};
