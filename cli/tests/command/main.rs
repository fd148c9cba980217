//! The `wgpu-pooling` command, run as people run it.

mod arrays;
mod batches;
mod cases;
#[cfg(target_os = "linux")]
mod devices;
mod filters;
mod folder;
mod meanings;
mod peaks;
mod pictures;
mod prebuild;
mod pyramids;
mod rasters;
#[cfg(unix)]
mod streams;
mod tiffs;

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use folder::Folder;
use serde_json::{Value, json};

const MAX: &str = r#"{"reduce":"max","window":2}"#;
const ARGMAX: &str = r#"{"reduce":"max","window":2,"indices":"plane"}"#;

#[test]
fn run_pools_a_file_on_every_back_end_and_names_the_device() {
    let folder = Folder::new();
    for backend in wgpu_pooling::Backend::ALL {
        let ran = folder.succeeds(&format!(
            "run --op {ARGMAX} in.npy {backend}.npy --indices-out idx.npy --backend {backend}"
        ));
        assert!(ran.err.contains("device: "));
        assert_eq!(folder.load(&format!("{backend}.npy")), (vec![1, 1, 1, 2], vec![9.0_f32, 8.0]));
        assert_eq!(folder.load::<u32>("idx.npy").1, [1, 6]);
    }
}

#[test]
fn run_takes_framework_parameters_slices_quantisation_and_bf16() {
    let folder = Folder::new();
    folder.succeeds(r#"run --onnx {"op":"MaxPool","kernel_shape":[2,2]} --slice 3=1..4 in.npy out.npy"#);
    assert_eq!(folder.load::<f32>("out.npy").1, [9.0, 8.0]);
    folder.succeeds(r#"run --pytorch {"op":"AvgPool2d","kernel_size":2} in.npy out.npy"#);
    assert_eq!(folder.load::<f32>("out.npy").1, [4.5, 5.0]);
    folder.succeeds(r#"run --webnn {"op":"maxPool2d"} in.npy out.npy"#);
    assert_eq!(folder.load::<f32>("out.npy").1, [9.0]);

    folder.save("q.npy", &[1, 1, 2], &[-4_i8, 8]);
    folder.succeeds(r#"run --op {"reduce":"sum","window":2,"outputType":"f32"} --scale 0.5 --zero-point -2 q.npy out.npy"#);
    assert_eq!(folder.load::<f32>("out.npy").1, [4.0]);
    folder.save("b.npy", &[1, 1, 2], &[0xc000_u16, 0x3f80]);
    folder.succeeds(&format!("run --op {MAX} --bf16 b.npy out.npy"));
    assert_eq!(folder.load::<u16>("out.npy").1, [0x3f80]);
}

#[test]
fn backward_and_unpool_go_back_from_files() {
    let folder = Folder::new();
    folder.save("pooled.npy", &[1, 1, 1, 2], &[2.0_f32, 4.0]);
    folder.save("idx.npy", &[1, 1, 1, 2], &[1_i64, 6]);
    for line in [
        format!("backward --op {MAX} pooled.npy out.npy --input in.npy"),
        format!("backward --op {ARGMAX} pooled.npy out.npy --shape 1,1,2,4 --indices idx.npy"),
        format!("unpool --op {ARGMAX} pooled.npy idx.npy out.npy --shape 1x1x2x4"),
    ] {
        folder.succeeds(&line);
        assert_eq!(
            folder.load("out.npy"),
            (vec![1, 1, 2, 4], vec![0.0_f32, 2.0, 0.0, 0.0, 0.0, 0.0, 4.0, 0.0])
        );
        fs::remove_file(folder.path("out.npy")).unwrap();
    }
}

#[test]
fn bad_input_names_its_cause_and_leaves_no_file() {
    let folder = Folder::new();
    fs::write(folder.path("notes.txt"), "not an array").unwrap();
    folder.fails(
        r#"run --op {"reduce":"max","window":5} in.npy out.npy"#,
        "window 5 is larger than the height 2",
    );
    folder.fails(&format!("run --op {MAX} missing.npy out.npy"), "cannot read missing.npy");
    folder.fails(&format!("run --op {MAX} notes.txt out.npy"), "not a .npy file");
    folder.fails(
        &format!("run --op {MAX} in.npy out.npy --indices-out idx.npy"),
        "needs a descriptor with indices",
    );
    folder.fails(
        &format!("run --op {ARGMAX} in.npy out.npy --indices-out nowhere/idx.npy"),
        "folder doesn't exist",
    );
    folder.fails(&format!("run --op {ARGMAX} in.npy out.npy --indices-out out.npy"), "same name");
    folder.fails("image notes.txt out.png --max 2", "cannot read notes.txt");
    folder.fails("image PHOTO out.png --max 2 --sheet sheet.svg", ".png, .jpg");
    folder.fails("image PHOTO out.png --max 999", "window 999 is larger than the height 300");
    folder.fails("image PHOTO out.png --max two", "\"two\" is not a whole number");
}

#[test]
fn with_no_adapter_the_gpu_back_end_says_what_to_install() {
    let ran = Folder::new()
        .run_with(&format!("run --op {MAX} in.npy out.npy --backend gpu"), &[("WGPU_BACKEND", "noop")]);
    assert!(ran.code == 1 && ran.err.contains("no GPU adapter"), "{}", ran.err);
    assert!(!cfg!(target_os = "linux") || ran.err.contains("apt install mesa-vulkan-drivers"));
}

#[test]
fn check_counts_passes_and_names_each_failure() {
    let folder = Folder::new();
    let tensor = |elements: &[u8]| json!({ "dtype": "u8", "shape": [1, 1, elements.len()], "data": BASE64_STANDARD.encode(elements) });
    let case = |name: &str, window: u32, key: &str, expected: Value| json!({ "name": name, "call": "pool", "op": { "reduce": "max", "window": window }, "input": tensor(&[1, 5, 3, 2]), key: expected });
    let good = [case("right", 2, "output", tensor(&[5, 3])), case("refused", 9, "error", json!("WINDOW"))];
    let bad = [
        case("wrong", 2, "output", tensor(&[5, 4])),
        case("accepted", 2, "error", json!("window")),
        json!("no case"),
    ];
    // As a Windows editor saves it.
    fs::write(folder.path("good.jsonl"), format!("\u{feff}{}\r\n\r\n{}", good[0], good[1])).unwrap();
    fs::write(folder.path("bad.jsonl"), bad.map(|case| format!("{case}\n")).concat()).unwrap();

    assert_eq!(folder.succeeds("check good.jsonl --backend gpu").out, "2 passed, 0 failed\n");
    let ran = folder.run_with("check good.jsonl bad.jsonl --backend reference", &[]);
    assert_eq!((ran.code, ran.out.lines().last()), (1, Some("2 passed, 3 failed")));
    assert!(
        ran.out.contains("wrong: element [0, 0, 1] is 3, not 4") && ran.out.contains("accepted: it ran"),
        "{}",
        ran.out
    );
    let ran = folder.run_with("check good.jsonl --backend gpu", &[("WGPU_BACKEND", "noop")]);
    assert_eq!((ran.code, ran.out.as_str()), (1, "0 passed, 2 failed\n"));
}

#[test]
fn bench_prints_a_row_for_each_layout() {
    let folder = Folder::new();
    let workloads = json!([
        { "name": "pool", "op": "argmax", "shape": [1, 4, 8, 8], "window": [2, 2], "stride": [2, 2], "pad": [0, 0] },
        { "name": "back", "op": "global_avg", "call": "backward", "dtype": "f16", "shape": [1, 4, 8] },
    ]);
    fs::write(folder.path("work.json"), workloads.to_string()).unwrap();
    for backend in ["gpu", "cpu"] {
        let ran =
            folder.succeeds(&format!("bench --workloads work.json --json --time 0 --backend {backend}"));
        let rows: Vec<Value> = ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let labels: Vec<_> =
            rows.iter().map(|row| json!([row["name"], row["layout"], row["bytes"]])).collect();
        assert_eq!(
            json!(labels),
            json!([
                ["pool", "nchw", 1536],
                ["pool", "nhwc", 1536],
                ["back", "nchw", 72],
                ["back", "nhwc", 72]
            ])
        );
        assert!(rows.iter().all(|row| row["ms"].as_f64() > Some(0.0)
            && row["copy_ms"].as_f64() > Some(0.0)
            && row["kernel"].is_string()));
    }
}

#[test]
fn shader_prints_valid_wgsl_with_its_bindings_and_grid() {
    let folder = Folder::new();
    let ran = folder.succeeds(&format!(
        "shader --op {ARGMAX} --shape 1,3,64,64 --dtype f16 --width 0 --output-shape 1,9,32,32 --output-slice 1=3..6"
    ));
    naga::front::wgsl::parse_str(&ran.out).unwrap();
    assert!(
        ran.out.contains("[2, 1, 1] workgroups")
            && ran.out.contains("binding 2: output, 6144 bytes from offset 6144")
    );
    assert!(
        !folder
            .succeeds(&format!("shader --op {ARGMAX} --shape 1,3,64,64 --indices-only"))
            .out
            .contains(": output,")
    );
    assert!(
        folder
            .succeeds(&format!("shader --op {MAX} --shape 1,3,64,64 --call backward"))
            .out
            .contains("Dispatch 2 of 2")
    );
}

#[test]
fn devices_marks_the_one_in_use_and_says_why() {
    let listing = Folder::new().succeeds("devices").out;
    let marked: Vec<_> = listing.lines().filter(|line| line.starts_with("* ")).collect();
    assert!(marked.len() == 1 && !marked[0].contains("software") && listing.contains("because"), "{listing}");
}

#[test]
fn by_default_only_a_heavy_job_looks_for_a_gpu_and_no_driver_is_heard() {
    let folder = Folder::new();
    let light = folder.run_with("image PHOTO out.png --max 2", &[("XDG_RUNTIME_DIR", "")]).err;
    assert!(light.contains("device: CPU") && light.contains("done sooner than a GPU"), "{light}");

    folder.save("line.npy", &[1, 1, 600_000], &vec![1.0_f32; 600_000]);
    let heavy = r#"run line.npy out.npy --op {"reduce":"median","window":1001,"stride":1,"dilation":2}"#;
    let ran = folder.run_with(heavy, &[("WGPU_BACKEND", "noop"), ("RAYON_NUM_THREADS", "1")]);
    assert!(ran.code == 0 && ran.err.contains("because there is no GPU adapter"), "{}", ran.err);

    let demanded =
        folder.run_with("image PHOTO out.png --max 300 --backend gpu", &[("XDG_RUNTIME_DIR", "")]).err;
    assert!(
        demanded.lines().all(|line| ["device: ", "note: ", "wrote "].iter().any(|it| line.starts_with(it))),
        "{demanded}"
    );
}

#[test]
fn bench_sweeps_the_planner_on_a_gpu_only() {
    let folder = Folder::new();
    assert!(folder.succeeds("bench --backend gpu --sweep 1 --time 1").out.contains(" of 1 choices"));
    folder.fails("bench --backend cpu --calls", "are for --backend gpu");
}
