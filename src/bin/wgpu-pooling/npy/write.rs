//! Writing, in C order and little-endian.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use npyz::{WriteOptions, WriterBuilder};
use wgpu_pooling::{DType, TensorInfo};

use crate::files::Outputs;

/// A file whose regions are filled in any order.
pub struct Writer {
    path: PathBuf,
    file: File,
    info: TensorInfo,
    first_byte: u64,
}

impl Writer {
    pub fn new(files: &mut Outputs, path: &Path, dtype: DType, shape: &[usize]) -> Result<Self> {
        let name = match dtype {
            DType::F32 => "<f4",
            DType::F16 => "<f2",
            DType::U8 => "|u1",
            DType::I8 => "|i1",
            DType::U16 | DType::Bf16 => "<u2",
            DType::I16 => "<i2",
            DType::U32 => "<u4",
            DType::I32 => "<i4",
            DType::F64 => "<f8",
            DType::U64 => "<u8",
            DType::I64 => "<i8",
            other => bail!("a .npy file can't hold {other}"),
        };
        let (info, mut file) = (TensorInfo::new(dtype, shape), files.create(path)?);
        let mut begin = || {
            let shape: Vec<_> = info.shape().iter().map(|&size| size as u64).collect();
            let options = WriteOptions::new_header_only().dtype(npyz::DType::Plain(name.parse()?));
            options.shape(&shape).writer(&file).write_header_only()?;
            let (first_byte, bytes) =
                (file.stream_position()?, info.element_count() * info.dtype().size() as u64);
            file.set_len(first_byte + bytes).with_context(|| format!("it would have {bytes} bytes"))?;
            anyhow::Ok(first_byte)
        };
        let first_byte = begin().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.into(), file, info, first_byte })
    }

    /// Fills `region` with dense elements.
    pub fn write(&mut self, region: &[Range<usize>], mut bytes: &[u8]) -> Result<()> {
        let size = self.info.dtype().size() as u64;
        for run in self.info.crop(region)?.runs() {
            let piece = bytes
                .split_off(..((run.end - run.start) * size) as usize)
                .context("the region is too large")?;
            let place = SeekFrom::Start(self.first_byte + run.start * size);
            let written = self.file.seek(place).and_then(|_| self.file.write_all(piece));
            written.with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(())
    }

    fn write_whole(mut self, bytes: &[u8]) -> Result<()> {
        self.write(&self.info.shape().iter().map(|&size| 0..size).collect::<Vec<_>>(), bytes)
    }
}

pub fn write(files: &mut Outputs, path: &Path, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<()> {
    Writer::new(files, path, dtype, shape)?.write_whole(bytes)
}

pub fn write_indices(files: &mut Outputs, path: &Path, shape: &[usize], indices: &[u32]) -> Result<()> {
    write(files, path, DType::U32, shape, bytemuck::cast_slice(indices))
}
