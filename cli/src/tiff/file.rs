//! Opening a file for the library that decodes it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use tiff_reader::source::{FileSource, TiffSource};
use tiff_reader::{OpenOptions, ParseBudgets, TiffFile};

use super::entries;
use crate::picture::MOST_BYTES;

/// Decoded strips and tiles are kept up to this many bytes, or one of them if that is more.
const CACHE_BYTES: usize = 16 << 20;

struct Mended {
    file: FileSource,
    mends: BTreeMap<u64, u8>,
    shift: AtomicU64,
}

impl TiffSource for Mended {
    fn len(&self) -> u64 {
        self.file.len()
    }

    fn read_exact_at(&self, offset: u64, length: usize) -> tiff_reader::error::Result<Vec<u8>> {
        let start = offset.saturating_add(self.shift.load(Ordering::Relaxed));
        let mut bytes = self.file.read_exact_at(start, length)?;
        self.mends
            .range(start..start + length as u64)
            .for_each(|(at, &byte)| bytes[(at - start) as usize] = byte);
        Ok(bytes)
    }
}

/// ImageJ and tifffile may give a large stack one directory, and its other pages follow the first. So each of those is the
/// first page of a file whose samples are further on, by this `shift`.
pub fn open(path: &Path, shift: u64) -> Result<TiffFile> {
    let mends = entries::mends(&mut File::open(path)?);
    let source = Arc::new(Mended { file: FileSource::open(path)?, mends, shift: AtomicU64::new(0) });
    let open = |block_cache_bytes| {
        let parse_budgets = ParseBudgets { max_ifds: entries::MOST_DIRECTORIES, ..ParseBudgets::default() };
        let options = OpenOptions {
            block_cache_bytes,
            parse_budgets,
            decode_output_bytes: MOST_BYTES as usize,
            ..OpenOptions::default()
        };
        TiffFile::from_source_with_options(source.clone(), options).context("it is a damaged TIFF")
    };
    let mut file = open(CACHE_BYTES)?;
    // A whole page may be one strip, which would otherwise be decoded again for each of its regions.
    let strip = file.ifds().first().filter(|ifd| !ifd.is_tiled()).and_then(|ifd| {
        let row = ifd.raster_layout().ok()?.checked_row_bytes().ok()?;
        row.checked_mul(ifd.rows_per_strip().min(ifd.height()) as usize)
    });
    if let Some(bytes) = strip.filter(|&bytes| bytes > CACHE_BYTES) {
        file = open(bytes)?;
    }
    source.shift.store(shift, Ordering::Relaxed);
    Ok(file)
}
