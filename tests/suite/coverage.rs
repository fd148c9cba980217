//! Every family, with both classes' tuning and on every type, forward and back. Compiling kernels is
//! what takes the time, so each problem is chosen for the shader code that no earlier one has run.

use std::collections::HashSet;

use fastrand::Rng;
use wgpu_pooling::{DType, DeviceClass, Dispatch, Family, Job, Target};

use crate::support::data::gpu_types;
use crate::support::draw::{self, setting};
use crate::support::gpu;
use crate::support::harness::{Direction, Problem};

/// How many suitable problems each one that runs is chosen from.
const CANDIDATES: usize = 12;
/// Fewer outputs than this could agree with the reference by chance.
const FEWEST_OUTPUTS: u64 = 12;

/// A problem, the generator that lays it out, and the lines of its shaders.
struct Candidate {
    problem: Problem,
    rng: Rng,
    lines: HashSet<String>,
}

/// Numbers are left out, so that the copies of an unrolled loop's body count once.
fn lines(dispatches: &[Dispatch]) -> HashSet<String> {
    let wgsl: String = dispatches.iter().map(Dispatch::wgsl).collect();
    wgsl.lines().map(|line| line.trim().replace(|letter: char| letter.is_ascii_digit(), "")).collect()
}

fn candidates(
    rng: &mut Rng,
    target: &Target,
    family: Family,
    dtype: DType,
    direction: Direction,
) -> Vec<Candidate> {
    let suitable = (0..20_000).filter_map(|_| {
        let (problem, rng) = (draw::problem(rng, family, direction), rng.fork());
        let outputs = Job::forward(&problem.op, &problem.input).unwrap().output().element_count();
        let reduces = (FEWEST_OUTPUTS..problem.input.element_count()).contains(&outputs);
        let program = (problem.input.dtype() == dtype && reduces).then(|| problem.plan(target, &rng))?;
        let program = program.unwrap_or_else(|error| panic!("{error}: {problem:?}"));
        let has_family = program.dispatches().iter().any(|dispatch| dispatch.family() == family);
        has_family.then(|| Candidate { lines: lines(program.dispatches()), problem, rng })
    });
    suitable.take(CANDIDATES).collect()
}

/// Each class and type takes the next of `directions`. Integers have no gradient, so they go back
/// only by unpooling.
fn every_type_and_class(family: Family, directions: &[Direction]) {
    let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | (family as u64) << 32);
    let (mut seen, mut turns) = (HashSet::new(), directions.iter().cycle());
    for &class in DeviceClass::ALL {
        let target = Target::new(class).with_family(family).with_width(0);
        let gpu = gpu().with_target(target.clone());
        for dtype in gpu_types() {
            let suits = |direction: &&Direction| {
                dtype.is_float() || matches!(direction, Direction::Forward | Direction::Unpool)
            };
            let Some(&direction) = turns.by_ref().take(directions.len()).find(suits) else { continue };
            let Candidate { problem, mut rng, lines } =
                candidates(&mut rng, &target, family, dtype, direction)
                    .into_iter()
                    .max_by_key(|candidate| candidate.lines.difference(&seen).count())
                    .unwrap_or_else(|| panic!("no {direction:?} {dtype} problem suits {family} on {class}"));
            assert!(problem.check(&gpu, &mut rng).contains(&family), "{problem:?}");
            seen.extend(lines);
            // Some data is mostly NaNs or ties. More of it is cheap, unless new offsets need new kernels.
            if !problem.views {
                problem.check(&gpu, &mut rng);
                problem.check(&gpu, &mut rng);
            }
        }
    }
}

#[test]
fn general_kernels_pool_every_type() {
    every_type_and_class(Family::General, &[Direction::Forward]);
}

#[test]
fn tiled_kernels_pool_every_type() {
    every_type_and_class(Family::Tiled, &[Direction::Forward]);
}

#[test]
fn separable_kernels_pool_every_type() {
    every_type_and_class(Family::Separable, &[Direction::Forward]);
}

#[test]
fn reduce_kernels_pool_every_type() {
    every_type_and_class(Family::Reduce, &[Direction::Forward]);
}

#[test]
fn general_kernels_go_back_on_every_type() {
    every_type_and_class(Family::General, &Direction::GOING_BACK);
}

#[test]
fn tiled_kernels_go_back_on_every_type() {
    every_type_and_class(Family::Tiled, &Direction::GOING_BACK);
}

#[test]
fn separable_kernels_give_the_gradient_of_every_float() {
    every_type_and_class(Family::Separable, &[Direction::Backward]);
}

#[test]
fn reduce_kernels_find_what_the_gradient_of_every_float_needs() {
    every_type_and_class(Family::Reduce, &[Direction::Backward]);
}
