//! `wgpu-pooling trial`, on a driver that works and on ones that break.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wgpu_pooling::{DType, Dispatch, Family, Job, Pool, Program, Target, TensorInfo};

use super::machine::{Machine, Ran, logged};

const MAX: (&str, [u8; 2]) = ("max", [5, 3]);
const MIN: (&str, [u8; 2]) = ("min", [1, 2]);

/// The kernel that the trial runs the `MIN` case with.
fn min_kernel() -> Dispatch {
    let job = Job::forward(&Pool::min(2), &TensorInfo::new(DType::U8, [1, 1, 4])).unwrap();
    Program::new(&job, &Target::default()).unwrap().dispatches()[0].clone()
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, texts: &[&str]) {
    for text in texts {
        assert!(
            ran.code == Some(code) && ran.out.contains(text),
            "no \"{text}\" or code {code} in\n{}{}",
            ran.out,
            ran.err
        );
    }
}

fn saved_wgsl(machine: &Machine) -> Vec<String> {
    let paths = fs::read_dir(machine.path("trial")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "wgsl"));
    paths.map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn rows(machine: &Machine) -> Vec<Value> {
    let text = fs::read_to_string(machine.path("trial/rows.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn a_broken_kernel_costs_only_its_own_cases(variable: &str, flags: &str, reason: &str) {
    let kernel = min_kernel();
    let machine = Machine::new(&[(variable, &kernel.name())]);
    machine.write_cases(&[MAX, MIN, MAX, MIN, ("avg", [3, 3])]);
    let ran = machine.command(&format!("trial cases.jsonl --stages cases --workers 1{flags}"));
    let first = format!("FAIL cases.jsonl:2: compiling a kernel {reason}");
    let second = format!("FAIL cases.jsonl:4: it needs {}", kernel.name());
    assert_says(&ran, 1, &[&first, &second, "MISSED      every case passes: 3 passed, 2 failed, 0 not run"]);
    assert_eq!(saved_wgsl(&machine), [kernel.wgsl()]);
    assert_eq!(logged(machine.path("shim.log"), "break"), 1);
}

#[test]
fn a_kernel_that_crashes_the_compiler_costs_only_its_own_cases() {
    a_broken_kernel_costs_only_its_own_cases("SHIM_ABORT", "", "crashed (signal: 6 (SIGABRT)");
}

#[test]
fn a_kernel_that_stalls_the_compiler_costs_only_its_own_cases() {
    a_broken_kernel_costs_only_its_own_cases("SHIM_STALL", " --stall-seconds 12", "stalled for 12 s");
}

#[test]
fn a_lost_device_or_a_wrong_answer_costs_one_case() {
    let machine = Machine::new(&[("SHIM_LOSE_IN_WAIT", "3")]);
    machine.write_cases(&[MAX, ("max", [5, 4]), MIN, MAX]);
    let ran = machine.command("trial cases.jsonl --stages cases --workers 1");
    let failures = [
        "cases.jsonl:2: max: element [0, 0, 1] is 3, not 4",
        "cases.jsonl:3: running it failed (min: the device",
    ];
    assert_says(&ran, 1, &[failures[0], failures[1], "2 passed, 2 failed, 0 not run"]);
    assert_eq!(saved_wgsl(&machine), [min_kernel().wgsl()]);
}

#[test]
fn the_budget_ends_a_trial_even_while_the_compiler_stalls() {
    let machine = Machine::new(&[("SHIM_STALL", &min_kernel().name())]);
    machine.write_cases(&[MIN, MAX]);
    let start = Instant::now();
    let ran =
        machine.command("trial cases.jsonl --stages cases --workers 1 --seconds 10 --stall-seconds 300");
    assert!(start.elapsed() < Duration::from_secs(15), "{:?}", start.elapsed());
    assert_says(&ran, 1, &["not judged  every case passes: 0 passed, 0 failed, 2 not run"]);
}

#[test]
fn every_stage_runs_in_order_and_a_missing_python_is_said_plainly() {
    let machine = Machine::new(&[("GALLIVM_PERF", "nopt")]);
    machine.write_cases(&[MAX, MIN]);
    // One batch is an odd number of bytes, so its repeats begin in the middle of words.
    let workloads = json!([{ "name": "odd", "op": "argmax", "shape": [1, 3, 71, 75], "window": [2, 2] }]);
    fs::write(machine.path("work.json"), workloads.to_string()).unwrap();
    let flags = "--problems 2 --workers 2 --workloads work.json --least-mib 1 --stall-seconds 200";
    let ran = machine.command(&format!(
        "trial cases.jsonl {flags} --only odd,excite-14,median-3-edge --python ./no-python"
    ));
    let families = format!("met         every forced family is right: {} passed", 2 * Family::ALL.len());
    assert_says(
        &ran,
        0,
        &[
            "device: software driver, llvmpipe",
            "PyTorch is not timed: cannot run ./no-python",
            "met         16-bit tiles compile and are right: 2 passed",
            "met         every case passes: 2 passed",
            &families,
            "met         every timed row is right: 6 passed",
            "met         every one-item row is right: 2 passed",
            "met         every timed median is right: 1 passed",
            "host to host, 7x7 median of u8, GPU ms / CPU ms: ",
            "not judged  no one-item row is slower than the naive kernel: ",
            "not judged  u8 has 80% of the copy's bandwidth on small and global windows: ",
            "not judged  no row takes 10% longer than PyTorch: no row was timed",
        ],
    );
    let stages: Vec<_> =
        ran.out.lines().filter_map(|line| line.strip_prefix("== ")?.split([':', ',']).next()).collect();
    assert_eq!(stages, ["16-bit", "cases", "families", "bench", "one-item", "medians", "calls", "verdicts"]);
    assert_eq!(fs::read_to_string(machine.path("trial/report.txt")).unwrap(), ran.out);
    let rows = rows(&machine);
    assert!(rows.len() == 9 && rows[..6].iter().all(|row| row["bytes"].as_u64() > Some(1 << 20)), "{rows:?}");
    assert!(rows[6..8].iter().all(|row| row["naive_ms"].as_f64() > Some(0.0)), "{rows:?}");
}

#[test]
fn bad_input_is_refused_before_anything_runs() {
    let machine = Machine::new(&[]);
    fs::write(
        machine.path("work.json"),
        r#"[{"name": "wide", "op": "max", "shape": [1, 1, 2], "window": [3]}]"#,
    )
    .unwrap();
    let refusals = [
        ("trial missing.jsonl", "cannot read missing.jsonl"),
        ("trial --stages cases", "name files of cases"),
        ("trial --stages bench --workloads work.json", "wide nchw f32: invalid window"),
    ];
    for (line, reason) in refusals {
        let ran = machine.command(line);
        assert!(
            ran.code == Some(1) && ran.err.contains(reason) && !machine.path("trial").exists(),
            "{ran:?}"
        );
    }
    let ran = Machine::new(&[("WGPU_BACKEND", "noop")]).command("trial --stages 16-bit");
    assert!(ran.code == Some(1) && ran.err.contains("cannot open the GPU: no GPU adapter"), "{ran:?}");
}

#[test]
#[ignore = "it needs PyTorch, in the Python that POOLING_PYTHON names"]
fn pytorch_is_timed_on_the_same_data_in_every_type() {
    let (machine, python) =
        (Machine::new(&[("GALLIVM_PERF", "nopt")]), std::env::var("POOLING_PYTHON").unwrap());
    let workloads = json!([
        { "name": "erode", "op": "min", "dtype": "u16", "shape": [1, 2, 60, 64], "window": [2, 2] },
        { "name": "mean", "op": "global_avg", "shape": [2, 3, 40, 50] },
    ]);
    fs::write(machine.path("work.json"), workloads.to_string()).unwrap();
    let flags =
        format!("--stages bench --workloads work.json --least-mib 1 --python {python} --pytorch-device cpu");
    assert_says(&machine.command(&format!("trial {flags}")), 0, &["peer: PyTorch", "over 14 of 14 rows"]);
    for row in rows(&machine) {
        assert!(row["pytorch_ms"].as_f64() > Some(0.0), "{row}");
        assert!(row["name"] != "mean" || row["pytorch_converts"] == (row["dtype"] == "u8"), "{row}");
    }
}
