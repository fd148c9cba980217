//! The fuzzer's checks, on seeded bytes.

#[path = "../../fuzz/check.rs"]
mod check;

use fastrand::Rng;

use crate::support::depth;
use crate::support::draw::setting;

#[test]
fn drawn_jobs_plan_or_are_refused() {
    let mut rng = Rng::with_seed(setting("POOLING_SEED"));
    let count = depth::sample(0..20_000 * setting("POOLING_SCALE"), 5).count();
    let valid = (0..count).filter(|_| check::bytes(&std::array::from_fn::<_, 64, _>(|_| rng.u8(..)))).count();
    assert!(valid > count / 4, "only {valid} jobs were valid");
}

#[test]
fn mangled_json_is_read_or_refused() {
    let mut rng = Rng::with_seed(setting("POOLING_SEED"));
    for seed in include_str!("../../fuzz/seeds.txt").lines() {
        assert!(check::bytes(seed.as_bytes()), "{seed}");
        let mut valid = 0;
        for _ in 0..2000 {
            let (start, mut text) = (rng.usize(1..seed.len()), seed.to_owned());
            let patch =
                rng.choice(["", "0", "-1", "4294967295", "1e39", "[", "[]", "null", "\"", ".5"]).unwrap();
            text.replace_range(start..seed.len().min(start + rng.usize(0..3)), patch);
            valid += u32::from(check::bytes(text.as_bytes()));
        }
        assert!((20..1000).contains(&valid), "{valid} of 2000 changes left this valid: {seed}");
    }
}
