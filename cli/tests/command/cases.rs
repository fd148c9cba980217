//! The conformance cases in `tests/cases`, whose answers come from other systems, on every back end.

use std::fs;
use std::process::Command;

use wgpu_pooling::Backend;

fn passes_on_every_back_end(file: &str) {
    let path = format!("{}/../tests/cases/{file}", env!("CARGO_MANIFEST_DIR"));
    let count = fs::read_to_string(&path).unwrap().lines().count();
    for backend in Backend::ALL {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-pooling"));
        let ran = command.args(["check", &path, "--backend", backend.name()]).output().unwrap();
        let [out, err] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(
            ran.status.success() && out == format!("{count} passed, 0 failed\n"),
            "{backend}: {out}{err}"
        );
    }
}

#[test]
fn every_back_end_gives_pytorchs_answers() {
    passes_on_every_back_end("pytorch.jsonl");
}

#[test]
fn every_back_end_gives_onnx_runtimes_answers() {
    passes_on_every_back_end("onnxruntime.jsonl");
}

#[test]
fn every_back_end_gives_scipys_answers() {
    passes_on_every_back_end("scipy.jsonl");
}

#[test]
fn no_case_file_is_left_out() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases")).unwrap();
    let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut files: Vec<_> = names.filter(|name| name.ends_with(".jsonl")).collect();
    files.sort();
    assert_eq!(files, ["onnxruntime.jsonl", "pytorch.jsonl", "scipy.jsonl"]);
}
