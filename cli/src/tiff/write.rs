//! Writing, in strips. A file that outgrows 4 GiB becomes a BigTIFF.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;

use anyhow::{Result, bail};
use bytemuck::Pod;
use tiff_core::{ColorMap, Compression, InkSet, PhotometricInterpretation as Photometric, Tag, TagValue};
use tiff_writer::{ImageBuilder, TiffWriteSample, TiffWriter, WriteOptions};
use wgpu_pooling::{DType, TensorInfo};

use super::tags;
use crate::meta::{Colour, Meta};

const STRIP_BYTES: usize = 256 << 10;

/// Gives some rows of one plane of the array.
type Rows<'a> = &'a mut dyn FnMut(usize, Range<usize>) -> Result<Vec<u8>>;

/// Writes each plane of `meta`'s stack, which has the rows, columns and bands of `page`.
pub fn write(file: File, page: &TensorInfo, meta: &Meta, rows: Rows<'_>) -> Result<()> {
    let write = match page.dtype() {
        DType::U8 => write_as::<u8>,
        DType::I8 => write_as::<i8>,
        DType::U16 => write_as::<u16>,
        DType::I16 => write_as::<i16>,
        DType::U32 => write_as::<u32>,
        DType::I32 => write_as::<i32>,
        DType::U64 => write_as::<u64>,
        DType::I64 => write_as::<i64>,
        DType::F32 => write_as::<f32>,
        DType::F64 => write_as::<f64>,
        other => bail!("a TIFF can't hold {other}; write a .npy file"),
    };
    write(file, page, meta, rows)
}

fn write_as<T: TiffWriteSample + Pod>(
    file: File,
    page: &TensorInfo,
    meta: &Meta,
    rows: Rows<'_>,
) -> Result<()> {
    let sizes @ [height, width, bands] = [0, 1, 2].map(|axis| page.shape()[axis]);
    let strip = (STRIP_BYTES / (width * bands * size_of::<T>()).max(1)).clamp(1, height.max(1));
    let builder = ImageBuilder::new(width.try_into()?, height.try_into()?)
        .sample_type::<T>()
        .samples_per_pixel(bands.try_into()?)
        .extra_samples(meta.extra.clone())
        .compression(if meta.is_compressed { Compression::Deflate } else { Compression::None })
        .strips(strip as u32);
    let builder = match &meta.colour {
        Colour::Grey => builder.photometric(Photometric::MinIsBlack),
        Colour::WhiteIsZero => builder.photometric(Photometric::MinIsWhite),
        Colour::Rgb => builder.photometric(Photometric::Rgb),
        Colour::Cmyk => builder.photometric(Photometric::Separated).ink_set(InkSet::Cmyk),
        Colour::Palette(palette) => {
            let labels =
                || (0..1 << (8 * size_of::<T>().min(2))).map(|label| palette.get(label).unwrap_or(&[0; 4]));
            let [red, green, blue] = [0, 1, 2].map(|band| labels().map(|entry| entry[band]).collect());
            builder
                .photometric(Photometric::Palette)
                .color_map(ColorMap::new(red, green, blue).map_err(anyhow::Error::msg)?)
        }
    };
    let mut description = meta.stack.describe(page.dtype(), sizes);
    let tags =
        tags::write(meta).into_iter().filter(|tag| tag.code != tags::DESCRIPTION || description.is_none());
    let builder = tags.fold(builder, ImageBuilder::tag);

    let mut writer = TiffWriter::new(BufWriter::new(file), WriteOptions::auto())?;
    let mut planes: Vec<_> = (0..meta.stack.planes()).collect();
    planes.sort_by_key(|&plane| meta.stack.page(plane));
    for plane in planes {
        let first = description.take().map(|text| Tag::new(tags::DESCRIPTION, TagValue::Ascii(text)));
        let image = writer.add_image(first.into_iter().fold(builder.clone(), ImageBuilder::tag))?;
        for (number, top) in (0..height).step_by(strip).enumerate() {
            let samples: Vec<T> = bytemuck::pod_collect_to_vec(&rows(plane, top..height.min(top + strip))?);
            writer.write_block(&image, number, &samples)?;
        }
    }
    Ok(writer.finish()?.flush()?)
}
