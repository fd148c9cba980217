//! Scans in fax compression. The library that reads every other TIFF lacks it, and this one has it.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Result, ensure};
use tiff::decoder::Decoder;
use tiff_reader::Ifd;

use crate::picture::unpack;

pub const GROUP_4: u16 = 4;

/// A byte for each pixel of a page: the bit that is stored, or if it `decodes` that, 255 for white and 0 for black.
pub fn read(path: &Path, ifd: &Ifd, decodes: bool) -> Result<Vec<u8>> {
    ensure!(ifd.fill_order() == 1, "its fax data has a FillOrder of 2");
    let mut decoder = Decoder::new(BufReader::new(File::open(path)?))?;
    decoder.seek_to_image(ifd.index.unwrap_or(0))?;
    let mut bits = decoder.read_image()?;
    let mut pixels = unpack(bits.as_buffer(0).as_bytes(), 1, ifd.width() as usize);
    // The decoder gives 1 for white, whichever bit that is stored as.
    let white_is_zero = u8::from(ifd.photometric_interpretation() == Some(0));
    pixels
        .iter_mut()
        .for_each(|pixel| *pixel = if decodes { *pixel * u8::MAX } else { *pixel ^ white_is_zero });
    Ok(pixels)
}
