//! The samples that GDAL takes for nodata, though they don't have that value.

use std::ops::Range;

use tiff_reader::Ifd;
use wgpu_pooling::DType;

/// A sparse file leaves out the blocks that have nothing in them. This fills those in a window of a page, with
/// the bytes of one `sample`.
pub fn fill_unwritten(ifd: &Ifd, [rows, columns]: &[Range<usize>; 2], window: &mut [u8], sample: &[u8]) {
    let (places, lengths, width, height) = match ifd.tile_width().zip(ifd.tile_height()) {
        Some((width, height)) => (ifd.tile_offsets(), ifd.tile_byte_counts(), width, height),
        None => (ifd.strip_offsets(), ifd.strip_byte_counts(), ifd.width(), ifd.rows_per_strip()),
    };
    let [across, down] =
        [ifd.width().div_ceil(width), ifd.height().div_ceil(height)].map(|count| count as usize);
    let bands = window.len() / (rows.len() * columns.len() * sample.len()).max(1);
    let blocks = places.into_iter().flatten().zip(lengths.into_iter().flatten()).enumerate();
    for (block, _) in blocks.filter(|(_, (place, length))| *place == 0 || *length == 0) {
        let inside = |wanted: &Range<usize>, number: usize, size: u32| {
            let [start, end] =
                [number, number + 1].map(|edge| (edge * size as usize).clamp(wanted.start, wanted.end));
            start - wanted.start..end - wanted.start
        };
        let plane = block / (across * down);
        let own =
            if ifd.planar_configuration() == 2 { plane.min(bands)..bands.min(plane + 1) } else { 0..bands };
        for row in inside(rows, block / across % down, height) {
            for pixel in
                inside(columns, block % across, width).map(|column| (row * columns.len() + column) * bands)
            {
                own.clone().for_each(|band| {
                    window[(pixel + band) * sample.len()..][..sample.len()].copy_from_slice(sample)
                });
            }
        }
    }
}

/// Writers round a float's nodata to a few digits. So a sample is nodata if it is within two of `f32`'s epsilons of
/// their sum, which is every sample whose sum with it overflows. This gives those the exact value.
pub fn snap(samples: &mut [u8], dtype: DType, nodata: f64) {
    macro_rules! snap {
        ($float:ty) => {
            for sample in samples.as_chunks_mut().0 {
                let (value, nodata) = (<$float>::from_ne_bytes(*sample), nodata as $float);
                let is_near =
                    (value - nodata).abs() < 2.0 * <$float>::from(f32::EPSILON) * (value + nodata).abs();
                *sample = if is_near { nodata } else { value }.to_ne_bytes();
            }
        };
    }
    match dtype {
        DType::F32 => snap!(f32),
        DType::F64 => snap!(f64),
        _ => {}
    }
}
