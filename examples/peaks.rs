//! The peaks of a detector's heat map, as CenterNet finds them: the places that win their own
//! 3 x 3 window. Going by the index and not the value gives one peak where neighbours tie.
//!
//! `cargo run --example peaks --features ndarray`

use ndarray::Array4;
use wgpu_pooling::{Pool, Pooler};

const SIDE: usize = 128;
const THRESHOLD: f32 = 0.3;
/// Each object's class, row, column and score.
const OBJECTS: [(usize, usize, usize, f32); 4] =
    [(0, 20, 31, 0.9), (0, 26, 40, 0.6), (1, 0, 127, 0.8), (1, 90, 64, 0.2)];

fn main() -> wgpu_pooling::Result<()> {
    let heat = Array4::from_shape_fn((1, 2, SIDE, SIDE), |(_, class, y, x)| {
        let blobs = OBJECTS.iter().filter(|object| object.0 == class).map(|&(_, row, column, score)| {
            score * (-((y.abs_diff(row).pow(2) + x.abs_diff(column).pow(2)) as f32) / 18.0).exp()
        });
        blobs.fold(0.0, f32::max)
    });

    let pooled = Pooler::new_blocking()?.run_blocking(&Pool::argmax(3).stride(1).padding(1), &heat)?;
    let scores: Array4<f32> = pooled.values.to_array()?;
    let peaks: Vec<_> = (scores.indexed_iter().zip(pooled.indices.iter().flatten()))
        .filter(|&(((_, _, y, x), &score), &winner)| winner as usize == y * SIDE + x && score > THRESHOLD)
        .map(|(((_, class, y, x), &score), _)| (class, y, x, score))
        .collect();

    peaks.iter().for_each(|(class, y, x, score)| println!("class {class} at ({x}, {y}) scores {score}"));
    assert_eq!(peaks, OBJECTS[..3]);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
