//! Writing, in strips. A file that outgrows 4 GiB becomes a BigTIFF.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;

use anyhow::{Result, bail};
use bytemuck::Pod;
use tiff_core::{ColorMap, Compression, InkSet, PhotometricInterpretation as Photometric, Predictor};
use tiff_writer::{ImageBuilder, TiffWriteSample, TiffWriter, WriteOptions};
use wgpu_pooling::{DType, TensorInfo};

use super::{entries, tags};
use crate::meta::{Colour, Meta};
use crate::raster::Layer;

const STRIP_BYTES: usize = 256 << 10;

/// Gives some rows of one plane of the array.
type Rows<'a> = &'a mut dyn FnMut(Layer, usize, Range<usize>) -> Result<Vec<u8>>;

/// Writes each plane of `meta`'s stack, which has the rows, columns and bands of `page`. It gives the names of
/// what is no longer true, and is left out.
pub fn write(file: File, page: &TensorInfo, meta: &Meta, rows: Rows<'_>) -> Result<Vec<String>> {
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
) -> Result<Vec<String>> {
    let sizes @ [height, width, bands] = [0, 1, 2].map(|axis| page.shape()[axis]);
    let strip = (STRIP_BYTES / (width * bands * size_of::<T>()).max(1)).clamp(1, height.max(1));
    let plain = ImageBuilder::new(width.try_into()?, height.try_into()?).strips(strip as u32);
    let predictor = match (meta.is_compressed && meta.has_predictor, page.dtype().is_float()) {
        (false, _) => Predictor::None,
        (true, false) => Predictor::Horizontal,
        (true, true) => Predictor::FloatingPoint,
    };
    let mask = plain
        .clone()
        .sample_type::<u8>()
        .photometric(Photometric::Mask)
        .compression(Compression::Deflate)
        .overview();
    let builder = plain
        .sample_type::<T>()
        .samples_per_pixel(bands.try_into()?)
        .extra_samples(meta.extra.clone())
        .compression(if meta.is_compressed { Compression::Deflate } else { Compression::None })
        .predictor(predictor);
    let builder = match &meta.colour {
        Colour::Grey => builder.photometric(Photometric::MinIsBlack),
        Colour::WhiteIsZero => builder.photometric(Photometric::MinIsWhite),
        Colour::Rgb => builder.photometric(Photometric::Rgb),
        Colour::Cmyk => builder.photometric(Photometric::Separated).ink_set(InkSet::Cmyk),
        Colour::Palette(palette) => {
            let labels = || (0..1 << (8 * size_of::<T>().min(2))).map(|label| palette.entry(label));
            let [red, green, blue] = [0, 1, 2].map(|band| labels().map(|entry| entry[band]).collect());
            builder
                .photometric(Photometric::Palette)
                .color_map(ColorMap::new(red, green, blue).map_err(anyhow::Error::msg)?)
        }
    };
    let builder = tags::write(meta)?.into_iter().fold(builder, ImageBuilder::tag);
    let described = meta.stack.describe(page.dtype(), sizes, meta.description.as_deref());
    let (blocks, byte_order) = described.tags.unzip();
    let text = described.text.map(|text| tags::text_tag(tags::DESCRIPTION, &text));
    let mut first: Vec<_> = text.into_iter().chain(blocks.into_iter().flatten()).collect();

    let options = byte_order
        .into_iter()
        .fold(WriteOptions::auto(), |options, byte_order| WriteOptions { byte_order, ..options });
    let mut writer = TiffWriter::new(BufWriter::new(file), options)?;
    let mut planes: Vec<_> = (0..meta.stack.planes()).collect();
    planes.sort_by_key(|&plane| meta.stack.page(plane));
    for plane in planes {
        let image = writer.add_image(first.drain(..).fold(builder.clone(), ImageBuilder::tag))?;
        let mask = meta.has_mask.then(|| writer.add_image(mask.clone())).transpose()?;
        for (number, top) in (0..height).step_by(strip).enumerate() {
            let mut rows = |layer| rows(layer, plane, top..height.min(top + strip));
            writer.write_block(
                &image,
                number,
                &bytemuck::pod_collect_to_vec::<u8, T>(&rows(Layer::Values)?),
            )?;
            if let Some(mask) = &mask {
                let pixels: Vec<_> =
                    rows(Layer::Mask)?.into_iter().step_by(bands).map(|bit| bit * u8::MAX).collect();
                writer.write_block(mask, number, &pixels)?;
            }
        }
    }
    entries::finish(&mut writer.finish()?.into_inner()?)?;
    Ok(described.lost)
}
