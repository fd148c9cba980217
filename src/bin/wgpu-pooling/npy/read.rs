//! Reading, with whatever conversion the library's types need.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{NpyFile, NpyHeader, Order, TypeChar};
use wgpu_pooling::half::f16;
use wgpu_pooling::{DType, NO_INDEX, TensorInfo};

use crate::array::Array;

/// As in NumPy. A longer header is a mistake or an attack.
const LONGEST_HEADER: u32 = 10_000;
/// How many elements are converted at a time.
const BATCH: usize = 1 << 16;
const KEEP: &str = "--keep-type keeps its type";

/// An open file whose header is sound, and whose elements are all there.
struct Elements {
    path: PathBuf,
    file: BufReader<File>,
    header: NpyHeader,
    kind: (TypeChar, u64),
    shape: Vec<usize>,
    first_byte: u64,
}

impl Elements {
    fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let mut start = [0; 12];
        file.read_exact(&mut start).context("it is too short to be a .npy file")?;
        let length = match start {
            [0x93, .., 1, _, a, b, _, _] => u16::from_le_bytes([a, b]).into(),
            [0x93, .., a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            _ => bail!("it is not a .npy file"),
        };
        ensure!(
            length <= LONGEST_HEADER,
            "its header has {length} bytes, over the limit of {LONGEST_HEADER}"
        );
        ensure!(file.get_ref().metadata()?.len() >= length.into(), "it is cut short in its header");
        file.rewind()?;

        let header = NpyHeader::from_reader(&mut file).context("its header is not that of a .npy file")?;
        ensure!(!header.uses_pickled_array(), "it is an array of Python objects, not of numbers");
        let npyz::DType::Plain(element) = header.dtype() else {
            bail!("it is a structured array; save one of its fields")
        };
        let first_byte = file.stream_position()?;
        let needed =
            header.shape().iter().fold(element.size_field(), |bytes, &size| bytes.saturating_mul(size));
        let present = file.get_ref().metadata()?.len().saturating_sub(first_byte);
        let shape = header.shape().iter().map(|&size| size.try_into()).collect::<Result<Vec<usize>, _>>()?;
        ensure!(
            needed <= present,
            "it is cut short: shape {shape:?} needs {needed} bytes, and {present} are there"
        );
        let kind = (element.type_char(), element.size_field());
        Ok(Self { path: path.into(), file, header, kind, shape, first_byte })
    }

    /// Where the elements are in the file. Fortran order is just other strides.
    fn info(&self, dtype: DType) -> TensorInfo {
        TensorInfo::new(dtype, &self.shape[..]).with_strides(self.header.strides())
    }

    /// The elements of `view`, converted, in the file's own order.
    fn read<T: npyz::Deserialize, U: bytemuck::Pod>(
        &mut self,
        view: &TensorInfo,
        convert: impl Fn(T) -> Result<U>,
    ) -> Result<Array> {
        let fortran = self.header.order() == Order::Fortran;
        let in_order = |info: &TensorInfo| if fortran { reversed(info) } else { info.clone() };
        let view = in_order(view);
        let (size, mut raw, mut bytes) = (self.kind.1, Vec::new(), Vec::new());
        let wanted = usize::try_from(view.element_count())? * size_of::<U>();
        bytes
            .try_reserve_exact(wanted)
            .map_err(|_| anyhow!("there isn't enough memory for {wanted} bytes of it"))?;
        for run in view.runs() {
            self.file.seek(SeekFrom::Start(self.first_byte + run.start * size))?;
            for start in run.clone().step_by(BATCH) {
                let count = BATCH.min((run.end - start) as usize);
                raw.resize(count * size as usize, 0);
                self.file.read_exact(&mut raw)?;
                for element in NpyFile::with_header(self.header.clone(), &raw[..]).data::<T>()?.take(count) {
                    bytes.extend_from_slice(bytemuck::bytes_of(&convert(element?)?));
                }
            }
        }
        Ok(Array { info: in_order(&TensorInfo::new(view.dtype(), view.shape())), bytes })
    }

    /// Integers of 32 or 64 bits, as the type of `view`.
    fn read_integers<T: npyz::Deserialize + bytemuck::Pod + Into<i128>>(
        &mut self,
        view: &TensorInfo,
    ) -> Result<Array> {
        if view.dtype() == DType::F32 { self.read(view, exact::<T>) } else { self.read::<T, _>(view, Ok) }
    }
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
    /// Elements of 32 and 64 bits keep their type. Otherwise they become `float32`.
    pub keeps_type: bool,
}

/// A file as a tensor of one of the library's types.
pub struct Reader {
    elements: Elements,
    /// The whole tensor.
    pub info: TensorInfo,
}

impl Reader {
    pub fn open(path: &Path, Reading { bf16, keeps_type }: Reading) -> Result<Self> {
        let open = || {
            let elements = Elements::open(path)?;
            let name = elements.header.dtype().descr();
            let note = |what: &str| eprintln!("note: {} is {what}", path.display());
            let dtype = match elements.kind {
                (TypeChar::Uint, 2) if bf16 => DType::Bf16,
                _ if bf16 => bail!("--bf16 needs the bits as uint16, not {name}"),
                (TypeChar::Float, 4) => DType::F32,
                (TypeChar::Float, 2) => DType::F16,
                (TypeChar::Uint | TypeChar::Bool, 1) => DType::U8,
                (TypeChar::Int, 1) => DType::I8,
                (TypeChar::Uint, 2) => DType::U16,
                (TypeChar::Int, 2) => DType::I16,
                (TypeChar::Float | TypeChar::Int | TypeChar::Uint, 4 | 8) if !keeps_type => DType::F32,
                (TypeChar::Uint, 4) => DType::U32,
                (TypeChar::Int, 4) => DType::I32,
                (TypeChar::Float, 8) => DType::F64,
                (TypeChar::Uint, 8) => DType::U64,
                (TypeChar::Int, 8) => DType::I64,
                _ => bail!("its elements are {name}, and must be real numbers of up to 64 bits, or bool"),
            };
            match elements.kind {
                (TypeChar::Bool, _) => note("bool, and is read as uint8"),
                _ if keeps_type => {}
                (TypeChar::Float, 8) => note(&format!("float64, and is rounded to float32; {KEEP}")),
                (TypeChar::Int, size @ 4..) => {
                    note(&format!("int{}, and is read as float32; {KEEP}", 8 * size))
                }
                (TypeChar::Uint, size @ 4..) => {
                    note(&format!("uint{}, and is read as float32; {KEEP}", 8 * size))
                }
                _ => {}
            }
            Ok(Self { info: elements.info(dtype), elements })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads a view of [`info`](Self::info), and keeps its quantisation.
    pub fn read(&mut self, view: &TensorInfo) -> Result<Array> {
        let (file, converts) = (&mut self.elements, view.dtype() == DType::F32);
        let array = match file.kind {
            (TypeChar::Bool, _) => file.read(view, |flag: bool| Ok(u8::from(flag))),
            (TypeChar::Float, 2) => file.read::<f16, _>(view, Ok),
            (TypeChar::Float, 4) => file.read::<f32, _>(view, Ok),
            (TypeChar::Float, _) if converts => file.read(view, rounded),
            (TypeChar::Float, _) => file.read::<f64, _>(view, Ok),
            (TypeChar::Uint, 1) => file.read::<u8, _>(view, Ok),
            (TypeChar::Uint, 2) => file.read::<u16, _>(view, Ok),
            (TypeChar::Uint, 4) => file.read_integers::<u32>(view),
            (TypeChar::Uint, _) => file.read_integers::<u64>(view),
            (_, 1) => file.read::<i8, _>(view, Ok),
            (_, 2) => file.read::<i16, _>(view, Ok),
            (_, 4) => file.read_integers::<i32>(view),
            (_, _) => file.read_integers::<i64>(view),
        };
        let Array { info, bytes } = array.with_context(|| format!("cannot read {}", file.path.display()))?;
        Ok(Array { info: view.quantization().into_iter().fold(info, TensorInfo::with_quantization), bytes })
    }
}

fn rounded(value: f64) -> Result<f32> {
    ensure!(
        (value as f32).is_finite() == value.is_finite(),
        "it holds {value:e}, which is too large for float32; {KEEP}"
    );
    Ok(value as f32)
}

fn exact<T: Into<i128>>(value: T) -> Result<f32> {
    let value = value.into();
    ensure!(value as f32 as i128 == value, "it holds {value}, which float32 would change; {KEEP}");
    Ok(value as f32)
}

/// Reads indices of the given shape, as this command writes them or as the frameworks do.
pub fn read_indices(path: &Path, shape: &[usize]) -> Result<Vec<u32>> {
    // An index that no element has is ignored, like any other outside its window.
    fn narrow(index: impl TryInto<u32>) -> Result<u32> {
        Ok(index.try_into().unwrap_or(NO_INDEX))
    }
    let read = || {
        let mut file = Elements::open(path)?;
        ensure!(file.shape == shape, "its shape is {:?}, but the pooled shape is {shape:?}", file.shape);
        let whole = file.info(DType::U32);
        let array = match file.kind {
            (TypeChar::Uint, 4) => file.read::<u32, _>(&whole, Ok),
            (TypeChar::Int, 4) => file.read::<i32, _>(&whole, narrow),
            (TypeChar::Int, 8) => file.read::<i64, _>(&whole, narrow),
            _ => {
                bail!("its elements are {}; indices are uint32, int32 or int64", file.header.dtype().descr())
            }
        }?;
        Ok(bytemuck::cast_slice(array.view()?.to_tensor()?.as_bytes()).to_vec())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
