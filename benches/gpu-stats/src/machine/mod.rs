//! Counts what a dispatch executes, by following some of its waves through the machine code. So a
//! loop counts once for each trip, and a branch counts if any thread of the wave takes it.

mod arithmetic;
mod listing;
mod wave;

use anyhow::Result;

use wave::{LANES, Wave};

/// How many workgroups stand for a dispatch. They are spread by the golden ratio, so that they
/// don't keep step with the rows of a tensor.
const SAMPLES: u32 = 5;
const GOLDEN_RATIO: f64 = 0.618_033_988_75;

/// Each instruction's text, and how many threads' worth of it the whole dispatch issues.
pub fn profile(
    assembly: &str,
    uniform: &[u8],
    workgroups: u32,
    group_size: u32,
) -> Result<Vec<(String, f64)>> {
    let code = listing::parse(assembly);
    let samples = SAMPLES.min(workgroups);
    let weight = LANES as f64 * f64::from(workgroups) / f64::from(samples);
    let mut issued = vec![0.0; code.len()];
    for sample in 0..samples {
        let spread = (f64::from(sample + 1) * GOLDEN_RATIO).fract() * f64::from(workgroups);
        let workgroup = if samples == workgroups { sample } else { spread as u32 };
        for first_thread in (0..group_size).step_by(LANES) {
            Wave::new(uniform, workgroup, first_thread).run(&code, |number| issued[number] += weight)?;
        }
    }
    Ok(code.into_iter().map(|instruction| instruction.text).zip(issued).collect())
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
            .into_iter()
            .map(|(_, count)| count.round())
            .collect();
        let (once, looped) = (10.0 * 128.0, 10.0 * 64.0 * (63.0 + 100.0));
        assert_eq!(counts, [once, once, once, once, looped, looped, looped, looped, once]);
    }

    #[test]
    fn a_branch_on_a_tensors_data_is_an_error() {
        let code = COUNTING.replace("v_mov_b32_e32 v1, 0", "buffer_load_dword v1, v0, s[4:7], 0 offen");
        assert!(profile(&code, &[1; 8], 1, 64).unwrap_err().to_string().contains("s_cbranch_scc1"));
    }
}
