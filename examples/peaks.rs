//! The peaks of a detector's heat map, as CenterNet finds them: the best of the places that win their
//! own 3 x 3 window. Where neighbours tie, only the first is a peak.
//!
//! `cargo run --example peaks --features ndarray`

use ndarray::Array4;
use wgpu_pooling::{Peaks, Pooler};

const SIDE: usize = 128;
/// Each object's class, row, column and score.
const OBJECTS: [(usize, usize, usize, f32); 4] =
    [(0, 20, 31, 0.9), (1, 0, 127, 0.8), (0, 26, 40, 0.6), (1, 90, 64, 0.2)];

fn main() -> wgpu_pooling::Result<()> {
    let heat = Array4::from_shape_fn((1, 2, SIDE, SIDE), |(_, class, y, x)| {
        let blobs = OBJECTS.iter().filter(|object| object.0 == class).map(|&(_, row, column, score)| {
            score * (-((y.abs_diff(row).pow(2) + x.abs_diff(column).pow(2)) as f32) / 18.0).exp()
        });
        blobs.fold(0.0, f32::max)
    });

    let found = Pooler::new_blocking()?.peaks_blocking(&Peaks::new(3, 100).threshold(0.3), &heat)?;
    let peaks: Vec<_> =
        found.iter().map(|peak| (peak.channel, peak.y, peak.x, peak.value.to_f64() as f32)).collect();

    peaks.iter().for_each(|(class, y, x, score)| println!("class {class} at ({x}, {y}) scores {score}"));
    assert_eq!(peaks, OBJECTS[..3]);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
