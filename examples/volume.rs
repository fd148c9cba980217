//! Halves a 16-bit volume with thick slices, keeping its odd last row and column.
//!
//! `cargo run --example volume`

use wgpu_pooling::{Pool, Pooler, Rounding, TensorView, Window};

fn main() -> wgpu_pooling::Result<()> {
    // A ball whose brightness falls off from a centre.
    let [depth, height, width] = [24, 65, 81];
    let centre = [10, 30, 50];
    let voxel = |number: usize| {
        let at = [number / width / height, number / width % height, number % width];
        let squared: usize = at.iter().zip(centre).map(|(at, centre)| at.abs_diff(centre).pow(2)).sum();
        4000_usize.saturating_sub(8 * squared) as u16
    };
    let voxels: Vec<_> = (0..depth * height * width).map(voxel).collect();
    let volume = TensorView::new(&voxels, [1, 1, depth, height, width])?;

    // Per-axis values run depth, height, width. Rounding up keeps the partial windows.
    let pooler = Pooler::new_blocking()?;
    let halved = pooler.run_blocking(&Pool::avg([1, 2, 2]).rounding(Rounding::Ceil), &volume)?.values;
    println!("{:?} became {:?}", volume.info().shape(), halved.shape());
    assert_eq!(halved.shape(), [1, 1, 24, 33, 41]);

    let brightest = pooler.run_blocking(&Pool::argmax(Window::Global), &volume)?;
    let index = brightest.indices.expect("an argmax has indices")[0] as usize;
    let found = [index / width / height, index / width % height, index % width];
    println!("the brightest voxel is at {found:?}");
    assert_eq!(found, centre);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
