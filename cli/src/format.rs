//! The formats of files, by their names' endings.

use std::path::Path;

use anyhow::{Context, Result};
use image::ImageFormat;

use crate::files::extension;

pub const PICTURES: [ImageFormat; 5] =
    [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Bmp, ImageFormat::Gif];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Tiff,
    Picture(ImageFormat),
}

impl Format {
    /// The format of files whose names end in this.
    pub fn named(extension: &str) -> Option<Self> {
        match extension {
            "npy" => Some(Self::Npy),
            "tif" | "tiff" | "btf" | "tf8" => Some(Self::Tiff),
            _ => ImageFormat::from_extension(extension)
                .filter(|format| PICTURES.contains(format))
                .map(Self::Picture),
        }
    }

    /// The format of an output. A name with no ending, such as a pipe's, stands for one that ends in `usual`.
    pub fn of(path: &Path, usual: &str) -> Result<Self> {
        let ending = extension(path);
        Self::named(if ending.is_empty() { usual } else { &ending }).with_context(|| {
            format!(
                "cannot write {}: its name must end in .png, .jpg, .tif, .webp, .bmp, .gif or .npy",
                path.display()
            )
        })
    }
}
