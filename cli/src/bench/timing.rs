//! Times rows turn about with their copies and with each other, so that all meet the same machine.

use std::time::{Duration, Instant};

use anyhow::Result;

const LEAST_ROUNDS: usize = 5;
/// A turn is a few runs in a row. Its first half, while the cache fills with its data, doesn't count.
const LEAST_RUNS: usize = 4;
const LEAST_TURN: Duration = Duration::from_millis(30);

/// Runs something once, and says how long that took.
pub type Timed<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;

/// A job that is ready to run, and a copy of as many bytes.
pub struct Contest<'a> {
    pub kernel: String,
    /// How many bytes the job must read and write.
    pub bytes: u64,
    pub job: Timed<'a>,
    pub copy: Timed<'a>,
}

/// The median milliseconds of each contest's job and copy.
pub fn time(contests: &mut [Contest<'_>], budget: Duration) -> Result<Vec<[f64; 2]>> {
    let mut samples = vec![[Vec::<Duration>::new(), Vec::new()]; contests.len()];
    let (start, mut rounds) = (Instant::now(), 0);
    while rounds < LEAST_ROUNDS || start.elapsed() < budget * contests.len() as u32 {
        for (Contest { job, copy, .. }, samples) in contests.iter_mut().zip(&mut samples) {
            for (run, samples) in [job, copy].into_iter().zip(samples) {
                let (began, mut turn) = (Instant::now(), Vec::new());
                while turn.len() < LEAST_RUNS || began.elapsed() < LEAST_TURN.min(budget) {
                    turn.push(run()?);
                }
                samples.extend(&turn[turn.len() / 2..]);
            }
        }
        rounds += 1;
    }
    Ok(samples.into_iter().map(|pair| pair.map(median)).collect())
}

pub fn median(mut samples: Vec<Duration>) -> f64 {
    samples.sort_unstable();
    samples[samples.len() / 2].as_secs_f64() * 1e3
}
