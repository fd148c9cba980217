//! Each instruction set that the host has. A process has just one, so these tests start this program again.

use std::io::{Write, stderr};
use std::process::Command;

use wgpu_pooling::{Backend, Pool, Pooler, TensorView};

use crate::support::depth;

const VARIABLE: &str = "WGPU_POOLING_SIMD";

/// What an ordinary run tries in each. A full run tries every test.
const SAMPLE: [&str; 3] = ["the_device_names", "random_problems", "wide::"];

/// Tells whether the tests that these filters choose pass, and what they print.
fn again(setting: &str, filters: &[&str]) -> (bool, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let ran = command
        .env(VARIABLE, setting)
        .args(["--nocapture", "--skip", "_again"])
        .args(filters)
        .output()
        .unwrap();
    (ran.status.success(), String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned())
}

#[test]
fn the_device_names_its_instruction_set() {
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    let pooled = pooler.run_blocking(&Pool::max(2), TensorView::new(&[1_u8, 2], [1, 1, 2]).unwrap()).unwrap();
    assert_eq!(pooled.values.as_bytes(), [2]);
    assert!(["Sse", "Avx"].iter().any(|name| pooler.device_name().contains(name)));
    println!("{}", pooler.device_name());
}

fn passes_in(setting: &str, name: &str, is_there: bool) {
    if !is_there {
        // Past the capture of a passing test's output.
        return writeln!(stderr().lock(), "{setting} is not tested, because this processor lacks it")
            .unwrap();
    }
    let (passed, printed) = again(setting, if depth::is_full() { &[] } else { &SAMPLE });
    assert!(passed && printed.contains(&format!("CPU, {name},")), "{printed}");
}

#[test]
fn sse2_passes_again() {
    passes_in("sse2", "Sse2", true);
}

#[test]
fn sse4_2_passes_again() {
    passes_in("sse4.2", "Sse4_2", is_x86_feature_detected!("sse4.2"));
}

/// AVX-512 is the widest, so the other tests have it wherever it is.
#[test]
fn avx2_passes_again() {
    passes_in("avx2", "Avx2", is_x86_feature_detected!("avx2"));
}

#[test]
fn a_misspelt_setting_fails_again() {
    let (passed, printed) = again("avx3", &["the_device_names"]);
    assert!(!passed && printed.contains("it must be sse2, sse4.2, avx2 or avx512"), "{printed}");
}
