//! Every kernel passes naga's validator, with no optional capability.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu_pooling::{DType, DeviceClass, Family, Program, Target};

use crate::support::draw;
use crate::support::harness::Direction;

fn validate(wgsl: &str) {
    let module =
        naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    if let Err(error) = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module) {
        panic!("{}", error.emit_to_string(wgsl));
    }
}

#[test]
fn every_family_type_reduction_and_fragment_is_valid_wgsl() {
    let mut rng = Rng::with_seed(7);
    let (mut shaders, mut kinds) = (HashSet::new(), BTreeSet::new());
    for number in 0..30_000 {
        let family = Family::ALL[number % 4];
        let going_back =
            [Direction::Backward, Direction::BackwardSaved, Direction::Unpool].get(number / 4 % 15);
        let problem = draw::problem(&mut rng, family, going_back.copied().unwrap_or(Direction::Forward));
        let target = Target::new(*rng.choice(DeviceClass::ALL).unwrap()).with_family(family);
        let Ok(program) = Program::new(&problem.lay_out(&mut rng).0, &target) else {
            panic!("{problem:?} has no plan")
        };
        for dispatch in program.dispatches() {
            // The later draws only fill in the rare kinds.
            if kinds.insert(dispatch.name().split('_').take(3).collect::<Vec<_>>().join(" ")) || number < 4000
            {
                shaders.insert(dispatch.wgsl());
            }
        }
    }
    shaders.iter().for_each(|wgsl| validate(wgsl));

    for dtype in DType::ALL {
        for family in Family::ALL {
            for reduction in ["max", "min", "argmax", "argmin", "sum", "squares", "lp"] {
                assert!(
                    kinds.contains(&format!("{family} {reduction} {dtype}")),
                    "no {family} {reduction} {dtype} was drawn"
                );
            }
        }
        assert!(kinds.contains(&format!("gather unpool {dtype}")));
        assert_eq!(kinds.contains(&format!("gather gradient {dtype}")), dtype.is_float());
    }

    // Only buffers that are shared between slots need the one that is left out; `binding` has those.
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap();
    for file in folders.flat_map(|folder| std::fs::read_dir(folder.unwrap().path()).unwrap()) {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let used = shaders.iter().any(|wgsl| wgsl.contains(text.lines().next().unwrap()));
        assert!(used || path.ends_with("words_atomic.wgsl"), "no kernel has {}", path.display());
    }
}
