//! Reading, in any byte order and any order of axes.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use wgpu_pooling::{DType, NO_INDEX, TensorInfo};

use crate::array::Array;
use crate::files::{Input, Raw};
use crate::messages::note_about;

/// As in NumPy. A longer header is a mistake or an attack.
const LONGEST_HEADER: u32 = 10_000;
/// The parser's time doubles with each level of brackets, and a plain array's header has two.
const DEEPEST_BRACKETS: i32 = 5;

/// An open file whose header is sound, and whose elements are all there.
struct Elements {
    path: PathBuf,
    raw: Raw<File>,
    is_big_endian: bool,
    header: NpyHeader,
    kind: (TypeChar, u64),
    shape: Vec<usize>,
    _input: Input,
}

impl Elements {
    fn open(path: &Path, input: Input) -> Result<Self> {
        let mut file = File::open(&input.path)?;
        let mut start = [0; 12];
        file.read_exact(&mut start).context("it is too short to be a .npy file")?;
        let (prefix, length) = match start {
            [0x93, .., 1, _, a, b, _, _] => (10, u16::from_le_bytes([a, b]).into()),
            [0x93, .., a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d])),
            _ => bail!("it is not a .npy file"),
        };
        ensure!(
            length <= LONGEST_HEADER,
            "its header has {length} bytes, over the limit of {LONGEST_HEADER}"
        );
        let mut header = vec![0; prefix + length as usize];
        file.rewind()?;
        file.read_exact(&mut header).ok().context("it is cut short in its header")?;
        let header = parse(header, prefix)
            .context("its header is not that of a plain array; save it again with numpy.save")?;
        ensure!(!header.uses_pickled_array(), "it is an array of Python objects, not of numbers");
        let npyz::DType::Plain(element) = header.dtype() else {
            bail!("it is a structured array; save one of its fields")
        };
        let first_byte = file.stream_position()?;
        let needed =
            header.shape().iter().fold(element.size_field(), |bytes, &size| bytes.saturating_mul(size));
        let present = file.metadata()?.len().saturating_sub(first_byte);
        let shape = header.shape().iter().map(|&size| size.try_into()).collect::<Result<Vec<usize>, _>>()?;
        ensure!(
            needed <= present,
            "it is cut short: shape {shape:?} needs {needed} bytes, and {present} are there"
        );
        let kind = (element.type_char(), element.size_field());
        let (raw, is_big_endian) =
            (Raw { file, first_byte, size: kind.1 as usize }, element.endianness() == Endianness::Big);
        Ok(Self { path: path.into(), raw, is_big_endian, header, kind, shape, _input: input })
    }

    /// Where the elements are in the file. Fortran order is just other strides.
    fn info(&self, dtype: DType) -> TensorInfo {
        TensorInfo::new(dtype, &self.shape[..]).with_strides(self.header.strides())
    }

    /// The elements of `view`, in the file's own order.
    fn read(&mut self, view: &TensorInfo) -> Result<Array> {
        let fortran = self.header.order() == Order::Fortran;
        let in_order = |info: &TensorInfo| if fortran { reversed(info) } else { info.clone() };
        let view = in_order(view);
        let mut bytes = self.raw.read(&view)?;
        if self.is_big_endian {
            bytes.chunks_mut(self.raw.size).for_each(<[u8]>::reverse);
        }
        Ok(Array { info: in_order(&TensorInfo::new(view.dtype(), view.shape())), bytes })
    }
}

/// The text follows a prefix of this many bytes.
fn parse(mut header: Vec<u8>, prefix: usize) -> Option<NpyHeader> {
    let mut depth = 0;
    for at in prefix..header.len() {
        match header[at] {
            b'(' | b'[' | b'{' if depth == DEEPEST_BRACKETS => return None,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = (depth - 1).max(0),
            // Python 2 wrote this after a long integer.
            b'L' if header[at - 1].is_ascii_digit() => header[at] = b' ',
            _ => {}
        }
    }
    NpyHeader::from_reader(&header[..]).ok()
}

/// Converts elements in place, to ones that are no larger.
fn convert<T: Pod, U: Pod>(bytes: &mut Vec<u8>, convert: impl Fn(T) -> Result<U>) -> Result<()> {
    let count = bytes.len() / size_of::<T>();
    for number in 0..count {
        let element =
            convert(bytemuck::pod_read_unaligned(&bytes[number * size_of::<T>()..][..size_of::<T>()]))?;
        bytes[number * size_of::<U>()..][..size_of::<U>()].copy_from_slice(bytemuck::bytes_of(&element));
    }
    bytes.truncate(count * size_of::<U>());
    Ok(())
}

fn reversed(info: &TensorInfo) -> TensorInfo {
    let (mut shape, mut strides) = (info.shape().to_vec(), info.strides().to_vec());
    shape.reverse();
    strides.reverse();
    TensorInfo::new(info.dtype(), shape).with_strides(strides).with_offset(info.offset())
}

/// How the elements of a file are read.
#[derive(Clone, Copy)]
pub struct Reading {
    /// An array of `uint16` holds the bits of `bfloat16`, which NumPy lacks.
    pub bf16: bool,
}

/// A file as a tensor of one of the library's types.
pub struct Reader {
    elements: Elements,
    /// The whole tensor.
    pub info: TensorInfo,
}

impl Reader {
    pub fn open(path: &Path, reading: Reading) -> Result<Self> {
        let reader = Input::open(path).and_then(|input| Self::of(path, input, reading));
        reader.with_context(|| format!("cannot read {}", path.display()))
    }

    /// The same, for a file that has been found.
    pub fn of(path: &Path, input: Input, Reading { bf16 }: Reading) -> Result<Self> {
        let elements = Elements::open(path, input)?;
        let name = elements.header.dtype().descr();
        let dtype = match elements.kind {
            (TypeChar::Uint, 2) if bf16 => DType::Bf16,
            _ if bf16 => bail!("--bf16 needs the bits as uint16, not {name}"),
            (TypeChar::Float, 4) => DType::F32,
            (TypeChar::Float, 2) => DType::F16,
            (TypeChar::Uint | TypeChar::Bool, 1) => DType::U8,
            (TypeChar::Int, 1) => DType::I8,
            (TypeChar::Uint, 2) => DType::U16,
            (TypeChar::Int, 2) => DType::I16,
            (TypeChar::Uint, 4) => DType::U32,
            (TypeChar::Int, 4) => DType::I32,
            (TypeChar::Float, 8) => DType::F64,
            (TypeChar::Uint, 8) => DType::U64,
            (TypeChar::Int, 8) => DType::I64,
            _ => bail!("its elements are {name}, and must be real numbers of up to 64 bits, or bool"),
        };
        if elements.kind.0 == TypeChar::Bool {
            note_about(path, "is bool, and is read as uint8");
        }
        Ok(Self { info: elements.info(dtype), elements })
    }

    /// Reads a view of [`info`](Self::info), and keeps its quantisation.
    pub fn read(&mut self, view: &TensorInfo) -> Result<Array> {
        let file = &mut self.elements;
        let Array { info, mut bytes } =
            file.read(view).with_context(|| format!("cannot read {}", file.path.display()))?;
        // Pillow stores true as 255.
        if file.kind.0 == TypeChar::Bool {
            bytes.iter_mut().for_each(|flag| *flag = (*flag).min(1));
        }
        Ok(Array { info: view.dense(view.shape()).with_strides(info.strides()), bytes })
    }
}

/// Reads indices of the given shape, as this command writes them or as the frameworks do.
pub fn read_indices(path: &Path, shape: &[usize]) -> Result<Vec<u32>> {
    // An index that no element has is ignored, like any other outside its window.
    fn narrow(index: impl TryInto<u32>) -> Result<u32> {
        Ok(index.try_into().unwrap_or(NO_INDEX))
    }
    let read = || {
        let mut file = Elements::open(path, Input::open(path)?)?;
        ensure!(file.shape == shape, "its shape is {:?}, but the pooled shape is {shape:?}", file.shape);
        let name = file.header.dtype().descr();
        let is_integer = matches!(file.kind, (TypeChar::Uint, 4) | (TypeChar::Int, 4 | 8));
        ensure!(is_integer, "its elements are {name}; indices are uint32, int32 or int64");
        let mut array = file.read(&file.info(DType::U32))?;
        match file.kind {
            (TypeChar::Int, 4) => convert::<i32, _>(&mut array.bytes, narrow)?,
            (TypeChar::Int, _) => convert::<i64, _>(&mut array.bytes, narrow)?,
            _ => {}
        }
        Ok(bytemuck::cast_slice(array.view()?.to_tensor()?.as_bytes()).to_vec())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
