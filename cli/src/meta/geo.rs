//! GeoTIFF's tags, which tie pixels to places.

use tiff_core::{Tag, TagValue};
use wgpu_pooling::Sampling;

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const KEYS: u16 = 34735;
pub const KEYS_TEXT: u16 = 34737;
/// A satellite's rational polynomials, which give a place's column and row.
const POLYNOMIALS: u16 = 50844;
/// Those, and the numbers that the keys refer to.
pub const TAGS: [u16; 7] = [PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, KEYS, 34736, KEYS_TEXT, POLYNOMIALS];
/// Where the polynomials' offset and scale are, for the column and for the row.
const POLYNOMIAL_PLACES: [[usize; 2]; 2] = [[3, 8], [2, 7]];
/// The key which says that a pixel's coordinates are those of its centre, and not of its corner.
const PIXEL_IS_POINT: [u16; 4] = [1025, 0, 1, 2];

/// Whether the tags place the picture, and don't only name a map.
pub fn has_place(tags: &[Tag]) -> bool {
    tags.iter().any(|tag| [TIE_POINTS, TRANSFORMATION].contains(&tag.code))
}

pub fn resample(tags: &mut [Tag], axes: [Sampling; 2]) {
    let keys = tags.iter().find(|tag| tag.code == KEYS).and_then(|tag| tag.value.as_u16_slice());
    let is_point = keys.is_some_and(|keys| keys.chunks(4).any(|key| key == PIXEL_IS_POINT));
    // The input's coordinate is `origin + step * the output's`.
    let [x, y] = axes.map(|mut axis| {
        axis.origin = if is_point { axis.centre(0) } else { axis.origin };
        axis
    });
    let scale = tags.iter().find(|tag| tag.code == PIXEL_SCALE).and_then(|tag| tag.value.as_f64_vec());
    for tag in tags {
        let TagValue::Double(values) = &mut tag.value else { continue };
        match tag.code {
            PIXEL_SCALE => values.iter_mut().zip([x, y]).for_each(|(scale, axis)| *scale *= axis.step),
            // Some readers take a lone point to be at the corner, wherever it says that it is.
            TIE_POINTS
                if let ([column, row, _, east, north, _], Some([wide, tall, ..])) =
                    (&mut values[..], scale.as_deref()) =>
            {
                (*east, *north) = (*east + (x.origin - *column) * wide, *north - (y.origin - *row) * tall);
                (*column, *row) = (0.0, 0.0);
            }
            POLYNOMIALS if values.len() > 8 => {
                for ([offset, scale], axis) in POLYNOMIAL_PLACES.into_iter().zip(axes) {
                    (values[offset], values[scale]) =
                        ((values[offset] - axis.centre(0)) / axis.step, values[scale] / axis.step);
                }
            }
            TIE_POINTS => {
                for (at, axis) in values.chunks_mut(6).flat_map(|point| point.iter_mut().zip([x, y])) {
                    *at = (*at - axis.origin) / axis.step;
                }
            }
            TRANSFORMATION => {
                for [along_x, along_y, _, place] in values.as_chunks_mut().0 {
                    *place += *along_x * x.origin + *along_y * y.origin;
                    (*along_x, *along_y) = (*along_x * x.step, *along_y * y.step);
                }
            }
            _ => {}
        }
    }
}
