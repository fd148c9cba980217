//! Writing, in C order and little-endian.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Context, Result, bail};
use npyz::{WriteOptions, WriterBuilder};
use wgpu_pooling::{DType, TensorInfo};

use crate::files::{Outputs, Raw};

/// Writes the header, and leaves room for the elements, which may be filled in any order.
pub fn begin(mut file: File, dtype: DType, shape: &[usize]) -> Result<Raw<File>> {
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
    let sizes: Vec<_> = shape.iter().map(|&size| size as u64).collect();
    let options = WriteOptions::new_header_only().dtype(npyz::DType::Plain(name.parse()?));
    options.shape(&sizes).writer(&file).write_header_only()?;
    let (first_byte, bytes) =
        (file.stream_position()?, TensorInfo::new(dtype, shape).element_count() * dtype.size() as u64);
    file.set_len(first_byte + bytes).with_context(|| format!("it would have {bytes} bytes"))?;
    Ok(Raw { file, first_byte, size: dtype.size() })
}

pub fn write(files: &mut Outputs, path: &Path, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<()> {
    let raw = begin(files.create(path)?, dtype, shape);
    let written = raw.and_then(|mut raw| Ok(raw.write(&TensorInfo::new(dtype, shape), bytes)?));
    written.with_context(|| format!("cannot write {}", path.display()))
}
