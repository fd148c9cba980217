//! Times the Rust call that `calls.py` compares Python's with: `rust_call DESCRIPTOR SIZE...`, on `f32`.
//! It allocates its result in each call, as Python does, and prints the least time in seconds.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use wgpu_pooling::{Backend, Pool, Pooler, TensorView};

const CALLS: usize = 40;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let op = Pool::from_json(&arguments.next().ok_or("the descriptor is missing")?)?;
    let shape: Vec<usize> = arguments.map(|size| size.parse()).collect::<Result<_, _>>()?;
    let data: Vec<f32> = (0..shape.iter().product()).map(|at: usize| (at % 251) as f32).collect();
    let (pooler, mut least) = (Pooler::with_backend_blocking(Backend::Cpu)?, f64::INFINITY);
    for _ in 0..CALLS {
        let start = Instant::now();
        black_box(pooler.run_blocking(&op, TensorView::new(&data, &*shape)?)?);
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{least}");
    Ok(())
}
