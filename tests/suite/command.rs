//! The `wgpu-pooling` command, run as people run it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use npyz::WriterBuilder;
use serde_json::{Value, json};

const PHOTO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/chelsea.png");
const MAX: &str = r#"{"reduce":"max","window":2}"#;
const ARGMAX: &str = r#"{"reduce":"max","window":2,"indices":"plane"}"#;

/// An empty folder to run the command in.
struct Folder(tempfile::TempDir);

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.save("in.npy", &[1, 1, 2, 4], &[1.0_f32, 9.0, 2.0, 4.0, 5.0, 3.0, 8.0, 6.0]);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save<T: npyz::AutoSerialize + Copy>(&self, name: &str, shape: &[u64], elements: &[T]) {
        let file = fs::File::create(self.path(name)).unwrap();
        let mut writer =
            npyz::WriteOptions::new().default_dtype().shape(shape).writer(file).begin_nd().unwrap();
        writer.extend(elements.iter().copied()).unwrap();
        writer.finish().unwrap();
    }

    fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    fn run_with(&self, line: &str, variables: &[(&str, &str)]) -> Ran {
        let arguments = line.split(' ').map(|word| if word == "PHOTO" { PHOTO } else { word });
        let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-pooling"));
        let output =
            command.args(arguments).envs(variables.iter().copied()).current_dir(&self.0).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> Ran {
        let ran = self.run_with(line, &[]);
        assert_eq!(ran.code, 0, "{line}: {}{}", ran.out, ran.err);
        ran
    }

    /// The command must fail, say `why`, and leave no new file.
    #[track_caller]
    fn fails(&self, line: &str, why: &str) {
        let files = || fs::read_dir(&self.0).unwrap().count();
        let (before, ran) = (files(), self.run_with(line, &[]));
        assert!(
            ran.code != 0 && ran.err.contains(why) && !ran.err.contains("panicked"),
            "{line}: {}",
            ran.err
        );
        assert_eq!(files(), before, "{line} left a file");
    }
}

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
fn run_reads_fortran_order_big_endian_and_float64() {
    let folder = Folder::new();
    let file = fs::File::create(folder.path("odd.npy")).unwrap();
    let options = npyz::WriteOptions::new()
        .dtype(npyz::DType::Plain(">f8".parse().unwrap()))
        .order(npyz::Order::Fortran);
    let mut writer = options.shape(&[1, 1, 2, 4]).writer(file).begin_nd().unwrap();
    writer.extend([1.0_f64, 5.0, 9.0, 3.0, 2.0, 8.0, 4.0, 6.0]).unwrap();
    writer.finish().unwrap();
    assert!(
        folder
            .succeeds(&format!("run --op {ARGMAX} odd.npy out.npy --indices-out idx.npy"))
            .err
            .contains("float64")
    );
    assert_eq!((folder.load("out.npy").1, folder.load("idx.npy").1), (vec![9.0_f32, 8.0], vec![1_u32, 6]));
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
    let whole = fs::read(folder.path("in.npy")).unwrap();
    fs::write(folder.path("short.npy"), &whole[..whole.len() - 1]).unwrap();
    fs::write(folder.path("notes.txt"), "not an array").unwrap();
    folder.save("wide.npy", &[1, 1, 2], &[1_u64, 2]);
    folder.fails(
        r#"run --op {"reduce":"max","window":5} in.npy out.npy"#,
        "window 5 is larger than the height 2",
    );
    folder.fails(&format!("run --op {MAX} missing.npy out.npy"), "cannot read missing.npy");
    folder.fails(&format!("run --op {MAX} short.npy out.npy"), "needs 32 bytes, and 31 are there");
    folder.fails(&format!("run --op {MAX} notes.txt out.npy"), "not a .npy file");
    folder.fails(&format!("run --op {MAX} wide.npy out.npy"), "save it as float32");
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
    folder.fails("image PHOTO out.png --max 2 --sheet sheet.svg", ".png or .jpg");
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
fn image_pools_the_photo_and_shows_where_the_argmax_fell() {
    let folder = Folder::new();
    folder.succeeds("image PHOTO max.png --max 3 --stride 2 --sheet sheet.png");
    folder.succeeds("image PHOTO winners.PNG --argmax 2");
    let open = |path| image::open(path).unwrap().into_rgb8();
    let [photo, max, winners, sheet] =
        [PHOTO.into(), folder.path("max.png"), folder.path("winners.PNG"), folder.path("sheet.png")]
            .map(open);
    let window = |image: &image::RgbImage, x: u32, y: u32, taps: u32, channel: usize| -> Vec<u8> {
        (0..taps * taps).map(|tap| image[(2 * x + tap % taps, 2 * y + tap / taps)][channel]).collect()
    };
    assert_eq!((max.dimensions(), winners.dimensions()), ((225, 149), photo.dimensions()));
    for (x, y, pixel) in max.enumerate_pixels() {
        for channel in 0..3 {
            assert_eq!(Some(pixel[channel]), window(&photo, x, y, 3, channel).into_iter().max());
            let kept: u32 = window(&winners, x, y, 2, channel).into_iter().map(u32::from).sum();
            assert_eq!(Some(kept as u8), window(&photo, x, y, 2, channel).into_iter().max());
        }
    }
    assert!(sheet.width() > 3 * 450 && sheet.height() > 2 * 300);
}

#[test]
fn image_keeps_16_bits_and_reads_and_writes_jpeg() {
    let folder = Folder::new();
    image::ImageBuffer::<image::Luma<u16>, _>::from_raw(2, 2, vec![1000, 60_001, 3, 4])
        .unwrap()
        .save(folder.path("deep.png"))
        .unwrap();
    folder.succeeds("image deep.png out.png --max global");
    assert_eq!(image::open(folder.path("out.png")).unwrap().as_luma16().unwrap().as_raw(), &[60_001]);
    folder.succeeds("image PHOTO half.jpg --avg 2");
    folder.succeeds("image half.jpg quarter.png --min 2x3 --padding same");
    assert_eq!(image::image_dimensions(folder.path("quarter.png")).unwrap(), (75, 75));
}

#[test]
fn the_argmax_of_a_picture_with_alpha_is_opaque() {
    let folder = Folder::new();
    image::GrayAlphaImage::from_raw(2, 1, vec![3, 255, 9, 255])
        .unwrap()
        .save(folder.path("alpha.png"))
        .unwrap();
    folder.succeeds("image alpha.png out.png --argmax 1x2 --sheet sheet.png");
    assert_eq!(image::open(folder.path("out.png")).unwrap().as_luma8().unwrap().as_raw(), &[0, 9]);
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
        "shader --op {ARGMAX} --shape 1,3,64,64 --dtype f16 --output-shape 1,9,32,32 --output-slice 1=3..6"
    ));
    naga::front::wgsl::parse_str(&ran.out).unwrap();
    assert!(
        ran.out.contains("[6, 1, 1] workgroups")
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
fn with_no_driver_the_default_is_the_cpu() {
    let ran = Folder::new().run_with("image PHOTO out.png --max 2", &[("WGPU_BACKEND", "noop")]);
    assert!(
        ran.code == 0
            && ran.err.contains("device: CPU")
            && ran.err.contains("because there is no GPU adapter"),
        "{}",
        ran.err
    );
}
