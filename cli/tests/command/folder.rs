//! Runs the command in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use npyz::WriterBuilder;
use tiff_reader::{TagValue, TiffFile};

pub const PHOTO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../assets/chelsea.png");

/// An empty folder to run the command in.
pub struct Folder(tempfile::TempDir);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.save("in.npy", &[1, 1, 2, 4], &[1.0_f32, 9.0, 2.0, 4.0, 5.0, 3.0, 8.0, 6.0]);
        folder
    }

    /// With these files of `tests/command/faults`.
    pub fn with(names: &[&str]) -> Self {
        let folder = Self::new();
        for name in names {
            fs::copy(
                format!("{}/tests/command/faults/{name}", env!("CARGO_MANIFEST_DIR")),
                folder.path(name),
            )
            .unwrap();
        }
        folder
    }

    pub fn tiff(&self, name: &str) -> TiffFile {
        TiffFile::open(self.path(name)).unwrap()
    }

    /// The samples of all of a TIFF's pages.
    pub fn samples<T: bytemuck::Pod>(&self, name: &str) -> Vec<T> {
        let file = self.tiff(name);
        let bytes: Vec<_> =
            (0..file.ifd_count()).flat_map(|page| file.read_image_bytes(page).unwrap()).collect();
        bytemuck::pod_collect_to_vec(&bytes)
    }

    /// A tag of a TIFF's first page.
    pub fn tag(&self, name: &str, code: u16) -> TagValue {
        self.tiff(name).ifds()[0].tag(code).unwrap().value.clone()
    }

    /// The names in the folder, hidden ones too.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn save<T: npyz::AutoSerialize + Copy>(&self, name: &str, shape: &[u64], elements: &[T]) {
        let file = fs::File::create(self.path(name)).unwrap();
        let mut writer =
            npyz::WriteOptions::new().default_dtype().shape(shape).writer(file).begin_nd().unwrap();
        writer.extend(elements.iter().copied()).unwrap();
        writer.finish().unwrap();
    }

    pub fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    pub fn run_with(&self, line: &str, variables: &[(&str, &str)]) -> Ran {
        let arguments = line.split(' ').map(|word| if word == "PHOTO" { PHOTO } else { word });
        let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-pooling"));
        let output =
            command.args(arguments).envs(variables.iter().copied()).current_dir(&self.0).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> Ran {
        let ran = self.run_with(line, &[]);
        assert_eq!(ran.code, 0, "{line}: {}{}", ran.out, ran.err);
        ran
    }

    /// The command must fail, say `why`, and leave no new file.
    #[track_caller]
    pub fn fails(&self, line: &str, why: &str) {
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
