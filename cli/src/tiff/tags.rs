//! The tags that say what a TIFF's samples mean.

use anyhow::Result;
use tiff_core::{Tag, TagValue};
use tiff_reader::Ifd;
use wgpu_pooling::DType;

use crate::meta::{Meta, Resolution, gdal, geo, imagej};

pub const SUBFILE_TYPE: u16 = 254;
/// The bits of that which make a directory a reduced copy or a mask of a page.
pub const REDUCED: u64 = 1;
pub const MASK: u64 = 4;
pub const DESCRIPTION: u16 = 270;
const ORIENTATION: u16 = 274;
const HIGHEST_SAMPLE: u16 = 281;
const COLOUR_PROFILE: u16 = 34675;
const RESOLUTION: [u16; 2] = [282, 283];
const RESOLUTION_UNIT: u16 = 296;
const GDAL_ITEMS: u16 = 42112;
const NODATA: u16 = 42113;
/// The document's name, the scanner's make and model, the page's name, the date, the artist, the computer and the copyright.
const TEXTS: [u16; 8] = [269, 271, 272, 285, 306, 315, 316, 33432];
/// The curve, the white point and the primaries of a file that has no colour profile.
const COLORIMETRY: [u16; 3] = [301, 318, 319];

pub fn is_text(code: u16) -> bool {
    TEXTS.contains(&code) || [DESCRIPTION, GDAL_ITEMS, NODATA, geo::KEYS_TEXT].contains(&code)
}

/// What a user knows a tag as, if it isn't kept.
fn name(code: u16) -> &'static str {
    match code {
        286 | 287 => "its position on the page",
        700 => "its XMP data",
        33723 => "its IPTC data",
        34377 | 37724 => "its Photoshop data and layers",
        34665 => "its EXIF data",
        34853 => "its GPS position",
        _ => "what the instrument or program that made it recorded in a form of its own",
    }
}

/// Whether a tag only says how samples are stored, or which program stored them.
fn is_storage(code: u16) -> bool {
    matches!(code, 0..=266 | 273 | 277..=281 | 284 | 292 | 293 | 297 | 305 | 317 | 320..=325 | 330 | 332 | 338..=341 | 347 | 529..=532 | 50674)
}

pub fn number(ifd: &Ifd, code: u16) -> Option<u64> {
    ifd.tag(code)?.value.as_u64()
}

/// A character for each byte.
pub fn text(ifd: &Ifd, code: u16) -> Option<String> {
    let text: String = ifd.tag(code)?.value.as_bytes()?.iter().map(|&byte| char::from(byte)).collect();
    Some(text.trim_end_matches('\0').into())
}

pub fn text_tag(code: u16, text: &str) -> Tag {
    let bytes = text.chars().map(|letter| letter.try_into().unwrap_or(b'?'));
    Tag::new(code, TagValue::Undefined(bytes.chain([0]).collect()))
}

/// Everything but the colours and the descriptions.
pub fn read(ifd: &Ifd, dtype: DType) -> Result<Meta> {
    let mut meta = Meta {
        is_compressed: ifd.compression() != 1,
        has_predictor: ifd.predictor() != 1,
        ..Meta::default()
    };
    for tag @ &Tag { code, .. } in ifd.tags() {
        let own_text = || text(ifd, code).unwrap_or_default();
        let kept = || if is_text(code) { text_tag(code, &own_text()) } else { tag.clone() };
        match code {
            NODATA => meta.set_nodata(own_text().trim(), dtype),
            GDAL_ITEMS => meta.gdal = gdal::Items::read(&own_text(), &mut meta.dropped)?,
            COLOUR_PROFILE => meta.space.icc = tag.value.as_bytes().map(Vec::from),
            ORIENTATION if tag.value.as_u16() == Some(1) => {}
            _ if code == ORIENTATION || TEXTS.contains(&code) || COLORIMETRY.contains(&code) => {
                meta.tags.push(kept())
            }
            _ if geo::TAGS.contains(&code) => meta.georeferencing.push(kept()),
            DESCRIPTION | RESOLUTION_UNIT => {}
            _ if is_storage(code) || RESOLUTION.contains(&code) || imagej::TAGS.contains(&code) => {}
            _ => meta.dropped.push(name(code).into()),
        }
    }
    let pixels = RESOLUTION.map(|code| match ifd.tag(code)?.value.as_rational_slice()? {
        &[[above, below], ..] if above > 0 && below > 0 => Some(f64::from(above) / f64::from(below)),
        _ => None,
    });
    if let [Some(x), Some(y)] = pixels {
        let unit = number(ifd, RESOLUTION_UNIT).map_or(Resolution::INCH, |unit| unit as u16);
        meta.resolution = Some(Resolution { pixels: [x, y], unit });
    }
    Ok(meta)
}

/// Takes away the tag which says that the picture is stored on its side, or mirrored, and gives its value.
pub fn take_orientation(meta: &mut Meta) -> Option<u16> {
    let place = meta.tags.iter().position(|tag| tag.code == ORIENTATION)?;
    meta.tags.remove(place).value.as_u16().filter(|value| (2..=8).contains(value))
}

/// The tags that every page has.
pub fn write(meta: &Meta) -> Result<Vec<Tag>> {
    let kept = meta.tags.iter().chain(&meta.georeferencing).map(|tag| (tag.code, tag.value.clone()));
    let mut tags: Vec<_> = kept.collect();
    let texts = [(NODATA, meta.nodata.map(|value| value.to_string())), (GDAL_ITEMS, meta.gdal.write())];
    tags.extend(texts.into_iter().filter_map(|(code, text)| Some((code, text_tag(code, &text?).value))));
    tags.extend(meta.space.as_icc(&meta.colour)?.map(|icc| (COLOUR_PROFILE, TagValue::Undefined(icc))));
    tags.extend(
        meta.bits.map(|bits| (HIGHEST_SAMPLE, TagValue::Short(vec![(1 << bits) - 1; meta.band_count()]))),
    );
    if let Some(Resolution { pixels, unit }) = meta.resolution {
        tags.extend(RESOLUTION.into_iter().zip(pixels.map(rational)));
        tags.push((RESOLUTION_UNIT, TagValue::Short(vec![unit])));
    }
    Ok(tags.into_iter().map(|(code, value)| Tag::new(code, value)).collect())
}

/// With the least power of ten below the line that makes it exact, or else the largest that fits.
fn rational(value: f64) -> TagValue {
    let is_last = |below: f64| (value * below).fract() == 0.0 || value * below * 10.0 > u32::MAX.into();
    let below = (0..9).map(|power| 10_f64.powi(power)).find(|&below| is_last(below)).unwrap_or(1e9);
    TagValue::Rational(vec![[(value * below).round() as u32, below as u32]])
}
