//! NumPy's `.npy` files.

use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{NpyFile, TypeChar, WriteOptions, WriterBuilder};
use wgpu_pooling::half::f16;
use wgpu_pooling::{DType, Indices, TensorInfo};

use crate::array::Array;

struct Opened {
    file: NpyFile<BufReader<File>>,
    kind: (TypeChar, u64),
    shape: Vec<usize>,
}

fn open(path: &Path) -> Result<Opened> {
    let mut reader = BufReader::new(File::open(path)?);
    let header = npyz::NpyHeader::from_reader(&mut reader).context("it is not a .npy file")?;
    let npyz::DType::Plain(element) = header.dtype() else { bail!("it is a structured array") };
    let needed = header.shape().iter().fold(element.size_field(), |bytes, &size| bytes.saturating_mul(size));
    let present = reader.get_ref().metadata()?.len().saturating_sub(reader.stream_position()?);
    ensure!(!header.uses_pickled_array(), "it is an array of Python objects");
    ensure!(
        needed <= present,
        "it is cut short: shape {:?} needs {needed} bytes, and {present} are there",
        header.shape()
    );
    let shape = header.shape().iter().map(|&size| size.try_into()).collect::<Result<_, _>>()?;
    Ok(Opened {
        kind: (element.type_char(), element.size_field()),
        shape,
        file: NpyFile::with_header(header, reader),
    })
}

/// With `bf16`, an array of `uint16` holds the bits of that type, which NumPy lacks.
pub fn read(path: &Path, bf16: bool) -> Result<Array> {
    let read = || {
        let Opened { file, kind, shape } = open(path)?;
        let (strides, name) = (file.strides().to_vec(), file.dtype().descr());
        let Array { info, bytes } = match kind {
            (TypeChar::Float, 4) => Array::new(&file.into_vec::<f32>()?, &shape),
            (TypeChar::Float, 2) => Array::new(&file.into_vec::<f16>()?, &shape),
            (TypeChar::Uint, 1) => Array::new(&file.into_vec::<u8>()?, &shape),
            (TypeChar::Int, 1) => Array::new(&file.into_vec::<i8>()?, &shape),
            (TypeChar::Uint, 2) => Array::new(&file.into_vec::<u16>()?, &shape),
            (TypeChar::Int, 2) => Array::new(&file.into_vec::<i16>()?, &shape),
            (TypeChar::Float, 8) => {
                eprintln!("note: {} is float64, and is rounded to float32", path.display());
                Array::new(
                    &file.into_vec::<f64>()?.into_iter().map(|value| value as f32).collect::<Vec<_>>(),
                    &shape,
                )
            }
            _ => bail!("its elements are {name}; save it as float32, float16, uint8, int8, uint16 or int16"),
        };
        ensure!(!bf16 || info.dtype() == DType::U16, "--bf16 needs the bits as uint16, not {name}");
        let dtype = if bf16 { DType::Bf16 } else { info.dtype() };
        // Fortran order is just other strides.
        Ok(Array { info: TensorInfo::new(dtype, shape).with_strides(strides), bytes })
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads indices of the given shape, as this command writes them or as the frameworks do.
pub fn read_indices(path: &Path, expected_shape: &[usize]) -> Result<Vec<u32>> {
    let read = || {
        let Opened { file, kind, shape } = open(path)?;
        ensure!(
            shape == expected_shape,
            "its shape is {shape:?}, but the pooled shape is {expected_shape:?}"
        );
        ensure!(file.order() == npyz::Order::C, "it is in Fortran order; save numpy.ascontiguousarray of it");
        // An index that no element has is ignored, like any other outside its window.
        let narrow = |index: i64| u32::try_from(index).unwrap_or(Indices::NONE);
        Ok(match kind {
            (TypeChar::Uint, 4) => file.into_vec::<u32>()?,
            (TypeChar::Int, 4) => {
                file.into_vec::<i32>()?.into_iter().map(|index| narrow(index.into())).collect()
            }
            (TypeChar::Int, 8) => file.into_vec::<i64>()?.into_iter().map(narrow).collect(),
            _ => bail!("its elements are {}; indices are uint32, int32 or int64", file.dtype().descr()),
        })
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn write(writer: impl Write, info: &TensorInfo, bytes: &[u8]) -> Result<()> {
    let shape = info.shape();
    match info.dtype() {
        DType::F32 => write_as::<f32>(writer, shape, bytemuck::cast_slice(bytes)),
        DType::F16 => write_as::<f16>(writer, shape, bytemuck::cast_slice(bytes)),
        DType::U8 => write_as::<u8>(writer, shape, bytes),
        DType::I8 => write_as::<i8>(writer, shape, bytemuck::cast_slice(bytes)),
        DType::U16 | DType::Bf16 => write_as::<u16>(writer, shape, bytemuck::cast_slice(bytes)),
        DType::I16 => write_as::<i16>(writer, shape, bytemuck::cast_slice(bytes)),
        other => Err(anyhow!("a .npy file can't hold {other}")),
    }
}

pub fn write_as<T: npyz::AutoSerialize + Copy>(
    writer: impl Write,
    shape: &[usize],
    elements: &[T],
) -> Result<()> {
    let shape: Vec<_> = shape.iter().map(|&size| size as u64).collect();
    let mut file = WriteOptions::new().default_dtype().shape(&shape).writer(writer).begin_nd()?;
    file.extend(elements.iter().copied())?;
    Ok(file.finish()?)
}
