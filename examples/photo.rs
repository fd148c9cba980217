//! Dilates, erodes and blurs a photograph, straight from its 8-bit RGB pixels.
//!
//! `cargo run --example photo --features image [PHOTO]` writes `dilated.png`, `eroded.png` and `blurred.png`.

use std::error::Error;
use std::path::Path;

use wgpu_pooling::{Padding, Pool, Pooler, Reduce};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/chelsea.png");

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).unwrap_or(SAMPLE.into());
    pool_photo(path.as_ref(), Path::new("."))
}

fn pool_photo(path: &Path, folder: &Path) -> Result<(), Box<dyn Error>> {
    let photo = image::open(path)?.into_rgb8();
    let pooler = Pooler::new_blocking()?;
    for (name, reduce) in
        [("dilated.png", Reduce::Max), ("eroded.png", Reduce::Min), ("blurred.png", Reduce::Avg)]
    {
        let op = Pool::new(reduce, 9).stride(1).padding(Padding::Same);
        pooler.run_image_blocking(&op, &photo)?.save(folder.join(name))?;
        println!("wrote {name} on {}", pooler.device_name());
    }
    Ok(())
}

#[test]
fn the_blur_lies_between_the_erosion_and_the_dilation() {
    let folder = tempfile::tempdir().unwrap();
    pool_photo(SAMPLE.as_ref(), folder.path()).unwrap();
    let [low, mean, high] = ["eroded.png", "blurred.png", "dilated.png"]
        .map(|name| image::open(folder.path().join(name)).unwrap().into_bytes());
    assert!(low != high && (0..low.len()).all(|at| low[at] <= mean[at] && mean[at] <= high[at]));
}
