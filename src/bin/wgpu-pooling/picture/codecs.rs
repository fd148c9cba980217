//! Picture files.

use std::fs::File;
use std::io::{BufReader, Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use crate::files::Outputs;

/// The most bytes of decoded pixels: 700 million of them, in 8-bit RGB.
const MOST_BYTES: u64 = 2 << 30;

/// Decodes by content, whatever the file is called, and turns the picture as its EXIF data says.
pub fn read(path: &Path) -> Result<DynamicImage> {
    let read = || {
        let (mut reader, mut limits) = (ImageReader::open(path)?.with_guessed_format()?, Limits::default());
        let format = reader.format().context("it is not a PNG, JPEG, TIFF, WebP, BMP or GIF")?;
        limits.max_alloc = Some(2 * MOST_BYTES);
        reader.limits(limits);
        let mut decoder = reader.into_decoder()?;
        let ((width, height), bytes) = (decoder.dimensions(), decoder.total_bytes());
        ensure!(
            bytes <= MOST_BYTES,
            "its {width} x {height} pixels take {bytes} bytes, over the limit of {MOST_BYTES}"
        );
        refuse_several(path, format)?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        anyhow::Ok(image)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The decoders would give the first page or frame, and say nothing of the rest.
fn refuse_several(path: &Path, format: ImageFormat) -> Result<()> {
    let file = BufReader::new(File::open(path)?);
    let (several, what) = match format {
        ImageFormat::Tiff => (tiff::decoder::Decoder::new(file)?.more_images(), "a multi-page TIFF"),
        ImageFormat::Gif => (GifDecoder::new(file)?.into_frames().nth(1).is_some(), "an animated GIF"),
        ImageFormat::WebP => (WebPDecoder::new(file)?.has_animation(), "an animated WebP"),
        ImageFormat::Png => (PngDecoder::new(file)?.is_apng()?, "an animated PNG"),
        _ => return Ok(()),
    };
    ensure!(!several, "it is {what}; save one picture of it, or save it as a .npy volume for `run --bare`");
    Ok(())
}

pub fn write(files: &mut Outputs, path: &Path, image: &DynamicImage) -> Result<()> {
    let mut file = files.create(path)?;
    let mut write = || {
        let format = ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled);
        let format = format.context("its name must end in .png, .jpg, .tif, .webp, .bmp or .gif")?;
        let mut bytes = Vec::new();
        // The other encoders convert for themselves.
        let for_gif = (format == ImageFormat::Gif).then(|| image.to_rgba8().into());
        for_gif.as_ref().unwrap_or(image).write_to(Cursor::new(&mut bytes), format)?;
        let (had, has) = (
            image.color(),
            ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?.color_type(),
        );
        let depth = |color: image::ColorType| color.bytes_per_pixel() / color.channel_count();
        if depth(has) < depth(had) || (had.has_alpha() && !has.has_alpha()) {
            eprintln!(
                "note: {} holds {has:?} pixels, not {had:?}; a .png or .tif would keep them",
                path.display()
            );
        }
        anyhow::Ok(file.write_all(&bytes)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
