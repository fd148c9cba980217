//! The shortest way in: host data to host data.
//!
//! `cargo run --example first_call`

use wgpu_pooling::{Pool, Pooler, TensorView};

fn main() -> wgpu_pooling::Result<()> {
    let pooler = Pooler::new_blocking()?;
    println!("on {}", pooler.device_name());

    // One batch item with one channel of 2 x 4.
    let data = [1.0_f32, 9.0, 2.0, 4.0, 5.0, 3.0, 8.0, 6.0];
    let pooled = pooler.run_blocking(&Pool::argmax(2), TensorView::new(&data, [1, 1, 2, 4])?)?;

    println!("{:?} from {:?}", pooled.values.as_slice::<f32>()?, pooled.indices);
    assert_eq!(pooled.values.as_slice::<f32>()?, [9.0, 8.0]);
    assert_eq!(pooled.indices, Some(vec![1, 6]));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
