//! The tags that say what a TIFF's samples mean.

use tiff_core::{Tag, TagValue};
use tiff_reader::Ifd;
use wgpu_pooling::DType;

use crate::meta::{Meta, Resolution, geo};

pub const SUBFILE_TYPE: u16 = 254;
pub const DESCRIPTION: u16 = 270;
const ORIENTATION: u16 = 274;
pub const COLOUR_PROFILE: u16 = 34675;
const RESOLUTION: [u16; 2] = [282, 283];
const RESOLUTION_UNIT: u16 = 296;
const NODATA: u16 = 42113;
/// The document's name, the scanner's make and model, the date, the artist, the computer and the copyright.
const TEXTS: [u16; 7] = [269, 271, 272, 306, 315, 316, 33432];

/// Whether a tag only says how samples are stored, or which program stored them.
fn is_storage(code: u16) -> bool {
    matches!(code, 254..=266 | 273 | 277..=281 | 284 | 292 | 293 | 297 | 305 | 317 | 320..=325 | 330 | 332 | 338..=341 | 347 | 529..=532 | 50674)
}

pub fn number(ifd: &Ifd, code: u16) -> Option<u64> {
    ifd.tag(code)?.value.as_u64()
}

pub fn text(ifd: &Ifd, code: u16) -> Option<&str> {
    ifd.tag(code)?.value.as_str()
}

/// Everything but the colours and the stack. The description is kept unless it `has_sizes`.
pub fn read(ifd: &Ifd, dtype: DType, has_sizes: bool) -> Meta {
    let mut meta = Meta { is_compressed: ifd.compression() != 1, ..Meta::default() };
    let mut unknown = Vec::new();
    for tag in ifd.tags() {
        match tag.code {
            NODATA => meta.set_nodata(tag.value.as_str().unwrap_or_default().trim(), dtype),
            DESCRIPTION if has_sizes => {}
            ORIENTATION if tag.value.as_u16() == Some(1) => {}
            DESCRIPTION | ORIENTATION | COLOUR_PROFILE => meta.tags.push(tag.clone()),
            code if TEXTS.contains(&code) => meta.tags.push(tag.clone()),
            code if geo::TAGS.contains(&code) => meta.georeferencing.push(tag.clone()),
            code if is_storage(code) || RESOLUTION.contains(&code) || code == RESOLUTION_UNIT => {}
            code => unknown.push(code.to_string()),
        }
    }
    if !unknown.is_empty() {
        meta.dropped.push(format!("its TIFF tags {}", unknown.join(", ")));
    }
    let pixels = RESOLUTION.map(|code| match ifd.tag(code)?.value.as_rational_slice()? {
        &[[above, below], ..] if above > 0 && below > 0 => Some(f64::from(above) / f64::from(below)),
        _ => None,
    });
    if let [Some(x), Some(y)] = pixels {
        let unit = number(ifd, RESOLUTION_UNIT).map_or(Resolution::INCH, |unit| unit as u16);
        meta.resolution = Some(Resolution { pixels: [x, y], unit });
    }
    meta
}

/// Takes away the tag which says that the picture is stored on its side, or mirrored, and gives its value.
pub fn take_orientation(meta: &mut Meta) -> Option<u16> {
    let place = meta.tags.iter().position(|tag| tag.code == ORIENTATION)?;
    meta.tags.remove(place).value.as_u16().filter(|value| (2..=8).contains(value))
}

/// The tags that every page has.
pub fn write(meta: &Meta) -> Vec<Tag> {
    let kept = meta.tags.iter().chain(&meta.georeferencing).map(|tag| (tag.code, tag.value.clone()));
    let mut tags: Vec<_> = kept.collect();
    tags.extend(meta.nodata.map(|value| (NODATA, TagValue::Ascii(value.to_string()))));
    if let Some(Resolution { pixels, unit }) = meta.resolution {
        tags.extend(RESOLUTION.into_iter().zip(pixels.map(rational)));
        tags.push((RESOLUTION_UNIT, TagValue::Short(vec![unit])));
    }
    tags.into_iter().map(|(code, value)| Tag::new(code, value)).collect()
}

/// With the least power of ten below the line that makes it exact, or else the largest that fits.
fn rational(value: f64) -> TagValue {
    let is_last = |below: f64| (value * below).fract() == 0.0 || value * below * 10.0 > u32::MAX.into();
    let below = (0..9).map(|power| 10_f64.powi(power)).find(|&below| is_last(below)).unwrap_or(1e9);
    TagValue::Rational(vec![[(value * below).round() as u32, below as u32]])
}
