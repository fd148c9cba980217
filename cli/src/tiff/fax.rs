//! Scans in fax compression. The library that reads every other TIFF lacks it, and this one has it.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Result, ensure};
use tiff::decoder::Decoder;
use tiff_reader::Ifd;

use crate::picture::unpack;

pub const GROUP_4: u16 = 4;

/// A byte for each pixel of a page, which is 1 where it is white.
pub fn read(path: &Path, ifd: &Ifd) -> Result<Vec<u8>> {
    ensure!(ifd.fill_order() == 1, "its fax data has a FillOrder of 2");
    let mut decoder = Decoder::new(BufReader::new(File::open(path)?))?;
    decoder.seek_to_image(ifd.index.unwrap_or(0))?;
    let mut bits = decoder.read_image()?;
    Ok(unpack(bits.as_buffer(0).as_bytes(), 1, ifd.width() as usize))
}
