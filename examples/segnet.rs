//! SegNet's pool and unpool: the encoder remembers where each maximum was, and the decoder puts
//! values back there.
//!
//! `cargo run --example segnet [PHOTO]` writes `unpooled.png`.

use std::error::Error;

use image::RgbImage;
use wgpu_pooling::{Layout, Pool, Pooler, Rounding, TensorView};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/chelsea.png");

fn main() -> Result<(), Box<dyn Error>> {
    let photo = image::open(std::env::args_os().nth(1).unwrap_or(SAMPLE.into()))?.into_rgb8();
    pool_and_unpool(&photo)?.save("unpooled.png")?;
    println!("wrote unpooled.png");
    Ok(())
}

fn pool_and_unpool(photo: &RgbImage) -> Result<RgbImage, Box<dyn Error>> {
    let (pooler, (width, height)) = (Pooler::new_blocking()?, photo.dimensions());
    let shape = [1, height as usize, width as usize, 3];
    // Rounding up keeps the last column of an odd width.
    let op = Pool::argmax(2).rounding(Rounding::Ceil).layout(Layout::ChannelsLast);

    let encoded = pooler.run_blocking(&op, TensorView::new(photo.as_raw(), shape)?)?;
    let indices = encoded.indices.ok_or("argmax gives indices")?;
    // The network's inner layers would change the values here.
    let decoded = pooler.unpool_blocking(&op, &encoded.values, &indices, &shape)?.values;
    Ok(RgbImage::from_raw(width, height, decoded.as_slice()?.to_vec()).ok_or("the result is too short")?)
}

#[test]
fn each_window_keeps_its_maximum_in_place_and_nothing_else() {
    let photo = image::open(SAMPLE).unwrap().into_rgb8();
    let sparse = pool_and_unpool(&photo).unwrap();
    assert!(sparse.iter().zip(photo.iter()).all(|(&kept, &original)| kept == 0 || kept == original));
    for (x, y, _) in photo.enumerate_pixels().filter(|(x, y, _)| x % 2 == 0 && y % 2 == 0) {
        let window = [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)];
        let greens = |image: &RgbImage| {
            window.map(|(x, y)| image.get_pixel_checked(x, y).map_or(0, |pixel| u32::from(pixel[1])))
        };
        assert_eq!(Some(greens(&sparse).into_iter().sum()), greens(&photo).into_iter().max());
    }
}
