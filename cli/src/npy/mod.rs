//! NumPy's `.npy` files, read and written a region at a time.

mod read;
mod write;

pub use read::{Reader, Reading, read_indices};
pub use write::{begin, write};
