//! An input as a file that can be read in any order.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{STANDARD, Temporary};

pub struct Input {
    /// Where it can be opened.
    pub path: PathBuf,
    /// Its first bytes, which tell its format.
    pub start: Vec<u8>,
    _copy: Option<Temporary>,
}

impl Input {
    /// A pipe is copied to a temporary file, and so is the one array of an `.npz` archive.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "it is a folder");
        let input = match path {
            _ if path == Path::new(STANDARD) => Self::copy_of(io::stdin())?,
            _ if path.is_file() => Self::of(path.into(), None)?,
            _ => Self::copy_of(File::open(path)?)?,
        };
        if !input.start.starts_with(b"PK\x03\x04") {
            return Ok(input);
        }
        let mut archive =
            zip::ZipArchive::new(File::open(&input.path)?).context("it is a damaged archive")?;
        let count = archive.len();
        ensure!(
            count == 1,
            "it is an archive of {count} files; save the one to pool by itself, with numpy.save"
        );
        Self::copy_of(archive.by_index(0)?)
    }

    fn copy_of(mut contents: impl Read) -> Result<Self> {
        let copy = Temporary::new()?;
        io::copy(&mut contents, &mut copy.file())?;
        Self::of(copy.path().into(), Some(copy))
    }

    fn of(path: PathBuf, copy: Option<Temporary>) -> Result<Self> {
        let mut start = Vec::new();
        File::open(&path)?.take(32).read_to_end(&mut start)?;
        Ok(Self { path, start, _copy: copy })
    }

    pub fn is_tiff(&self) -> bool {
        matches!(self.start[..], [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
    }
}
