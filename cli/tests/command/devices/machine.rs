//! Runs the command, or a test, in a process whose drivers are chosen by its variables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

/// It is set in a process that runs one test for another.
const INSIDE: &str = "POOLING_TEST_INSIDE";

/// The driver manifest of shim.c, which is compiled once.
static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let [library, manifest] = ["shim.so", "shim.json"].map(|name| folder.join(name));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/devices/shim.c");
    let built = Command::new("cc").args(["-shared", "-fPIC", source, "-ldl", "-o"]).arg(&library).status();
    assert!(built.expect("these tests need a C compiler").success());
    let driver = json!({ "api_version": "1.1.230", "library_path": library });
    fs::write(&manifest, json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string()).unwrap();
    manifest
});

/// A set of drivers, and a folder to work in.
pub struct Machine {
    variables: Vec<(String, String)>,
    folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Machine {
    /// Its only Vulkan driver is the shim, and `variables` are set on top of that.
    pub fn new(variables: &[(&str, &str)]) -> Self {
        let shim = SHIM.to_str().unwrap();
        // With wgpu's debug flag, a kernel's name is in its SPIR-V for the shim to find.
        let usual = [
            ("VK_ICD_FILENAMES", shim),
            ("VK_DRIVER_FILES", shim),
            ("WGPU_BACKEND", "vulkan"),
            ("WGPU_DEBUG", "1"),
            ("SHIM_LOG", "shim.log"),
        ];
        let variables =
            usual.iter().chain(variables).map(|&(name, value)| (name.into(), value.into())).collect();
        Self { variables, folder: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes `cases.jsonl`, with a case for each of these reductions of 1, 5, 3 and 2 in pairs.
    pub fn write_cases(&self, reductions: &[(&str, [u8; 2])]) {
        let tensor = |bytes: &[u8]| json!({ "dtype": "u8", "shape": [1, 1, bytes.len()], "data": BASE64_STANDARD.encode(bytes) });
        let line = |(reduce, output): &(&str, [u8; 2])| {
            let op = json!({ "reduce": reduce, "window": 2 });
            let case = json!({ "name": reduce, "call": "pool", "op": op, "input": tensor(&[1, 5, 3, 2]), "output": tensor(output) });
            format!("{case}\n")
        };
        fs::write(self.path("cases.jsonl"), reductions.iter().map(line).collect::<String>()).unwrap();
    }

    /// Runs `wgpu-pooling` with the words of `line`.
    pub fn command(&self, line: &str) -> Ran {
        self.run(Command::new(env!("CARGO_BIN_EXE_wgpu-pooling")).args(line.split(' ')))
    }

    /// Runs the calling test again on a machine with these variables, and only there calls `body`.
    pub fn inside(variables: &[(&str, &str)], body: impl FnOnce()) {
        if std::env::var_os(INSIDE).is_some() {
            return body();
        }
        let thread = std::thread::current();
        let test = thread.name().expect("the harness names each test's thread after it");
        let mut command = Command::new(std::env::current_exe().unwrap());
        let ran = Self::new(variables).run(command.args(["--exact", test]).env(INSIDE, "1"));
        assert!(ran.code == Some(0) && ran.out.contains(" 1 passed"), "{}{}", ran.out, ran.err);
    }

    fn run(&self, command: &mut Command) -> Ran {
        command
            .env_remove("WGPU_ADAPTER_NAME")
            .envs(self.variables.iter().cloned())
            .current_dir(&self.folder);
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), out, err }
    }
}

/// How many times the shim has written `line` to this log.
pub fn logged(log: impl AsRef<Path>, line: &str) -> usize {
    fs::read_to_string(log).unwrap().lines().filter(|logged| *logged == line).count()
}
