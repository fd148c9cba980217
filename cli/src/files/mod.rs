//! Files and pipes, whatever their format.

mod input;
mod outputs;
mod raw;
mod temporary;

use std::path::Path;

use anyhow::{Context, Result};
pub use input::Input;
pub use outputs::{Outputs, resolve};
pub use raw::Raw;
pub use temporary::{Folders, Temporary};

/// The name that stands for standard input or output.
pub const STANDARD: &str = "-";

pub fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The end of a file's name, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
