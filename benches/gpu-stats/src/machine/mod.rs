//! Counts what a dispatch executes, by following some of its waves through the machine code. So a
//! loop counts once for each trip, and a branch counts if any thread of the wave takes it.

mod arithmetic;
mod listing;
mod memory;
mod wave;

use std::collections::BTreeSet;

use anyhow::Result;

use memory::{Memory, SECTOR};
use wave::{LANES, Wave};

/// How many workgroups stand for a dispatch. They are spread by the golden ratio, so that they
/// don't keep step with the rows of a tensor.
const SAMPLES: u32 = 5;
const GOLDEN_RATIO: f64 = 0.618_033_988_75;

/// What a whole dispatch does.
#[derive(Debug, Default)]
pub struct Profile {
    /// Each instruction's text, and how many threads' worth of it are issued.
    pub issued: Vec<(String, f64)>,
    /// The round trips to memory that the slowest wave makes one after another.
    pub trips: u32,
    /// The sectors that loads and stores touch, and the fewest that their bytes would fill.
    pub sectors: [f64; 2],
    /// The bytes that workgroups fetch from the cache that they share, and the bindings that those are in.
    pub fetched: f64,
    pub bindings: BTreeSet<u32>,
}

pub fn profile(assembly: &str, uniform: &[u8], workgroups: u32, group_size: u32) -> Result<Profile> {
    let code = listing::parse(assembly);
    let samples = SAMPLES.min(workgroups);
    let weight = f64::from(workgroups) / f64::from(samples);
    let issued = code.iter().map(|instruction| (instruction.text.clone(), 0.0)).collect();
    let mut profile = Profile { issued, ..Profile::default() };
    for sample in 0..samples {
        let spread = (f64::from(sample + 1) * GOLDEN_RATIO).fract() * f64::from(workgroups);
        let workgroup = if samples == workgroups { sample } else { spread as u32 };
        let mut memory = Memory::default();
        for first_thread in (0..group_size).step_by(LANES) {
            let issue = |number: usize| profile.issued[number].1 += weight * LANES as f64;
            Wave::new(uniform, workgroup, first_thread).run(&code, &mut memory, issue)?;
        }
        profile.trips = profile.trips.max(memory.trips);
        profile.sectors[0] += weight * memory.touched as f64;
        profile.sectors[1] += weight * memory.fewest as f64;
        profile.fetched += weight * f64::from(SECTOR) * memory.loaded.len() as f64;
        profile.bindings.extend(memory.loaded.iter().map(|&(binding, _)| binding));
    }
    Ok(profile)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Thread `n` loops until it has counted to `n` or to the uniform's second word, if that is less.
    const COUNTING: &str = "
        s_load_dwordx4 s[4:7], s[0:1], null
        s_buffer_load_dword s8, s[4:7], 0x4
        v_min_u32_e32 v0, s8, v0
        v_mov_b32_e32 v1, 0
        BB1:
        v_add_nc_u32_e32 v1, 1, v1
        v_cmp_ge_u32_e32 vcc, v1, v0
        s_andn2_b64 exec, exec, vcc
        s_cbranch_scc1 BB1
        s_endpgm";

    #[test]
    fn a_loop_counts_for_as_many_trips_as_the_slowest_thread_of_each_wave_makes() {
        let uniform = [0, 0, 0, 0, 100, 0, 0, 0];
        let counts: Vec<_> = profile(COUNTING, &uniform, 10, 128)
            .unwrap()
            .issued
            .into_iter()
            .map(|(_, count)| count.round())
            .collect();
        let (once, looped) = (10.0 * 128.0, 10.0 * 64.0 * (63.0 + 100.0));
        assert_eq!(counts, [once, once, once, once, looped, looped, looped, looped, once]);
    }

    #[test]
    fn loads_share_a_trip_until_one_is_waited_for_and_scattered_ones_touch_more_sectors() {
        let code = "
            s_load_dwordx4 s[4:7], s[0:1], 0x10
            v_lshlrev_b32_e32 v0, 4, v0
            buffer_load_dword v1, v0, s[4:7], 0 offen
            buffer_load_dword v2, v0, s[4:7], 0 offen offset:4
            s_waitcnt vmcnt(1)
            buffer_load_dwordx4 v[4:7], v0, s[4:7], 0 offen offset:1024
            s_waitcnt vmcnt(1)
            s_waitcnt vmcnt(0)
            s_endpgm";
        let Profile { trips, sectors, fetched, bindings, .. } = profile(code, &[], 1, 64).unwrap();
        assert_eq!((trips, sectors, fetched, bindings), (2, [96.0, 48.0], 2048.0, [1].into()));
    }

    #[test]
    fn a_branch_on_a_tensors_data_is_an_error() {
        let code = COUNTING.replace("v_mov_b32_e32 v1, 0", "buffer_load_dword v1, v0, s[4:7], 0 offen");
        assert!(profile(&code, &[1; 8], 1, 64).unwrap_err().to_string().contains("s_cbranch_scc1"));
    }
}
