//! Writes output files whole or not at all.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{STANDARD, Temporary};

/// As on Linux. More links than this in a row are a loop.
const MOST_LINKS: usize = 40;

/// What an output's name leads to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// A regular file, which is replaced. It needn't exist.
    File(PathBuf),
    /// A pipe, a device or an open descriptor, which is written through.
    Stream(PathBuf),
    Standard,
}

/// A rename would replace a link or a device, where people mean what it leads to.
pub fn resolve(path: &Path) -> Result<Target> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if [STANDARD, "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name)) {
            return Ok(Target::Standard);
        }
        ensure!(!path.is_dir(), "it is a folder, not a regular file");
        let absolute = std::path::absolute(&path)?;
        let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok()).filter(|it| it.is_dir());
        let folder = folder.context("its folder doesn't exist")?;
        let found = folder.join(absolute.file_name().context("it names no file")?);
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(Target::Stream(found));
        }
        match found.read_link() {
            Ok(next) => path = folder.join(next),
            Err(_) if found.is_file() || !found.exists() => return Ok(Target::File(found)),
            Err(_) => return Ok(Target::Stream(found)),
        }
    }
    bail!("it is a loop of links")
}

/// Files that get their names together, once all have been written. Dropped early, they vanish.
#[derive(Default)]
pub struct Outputs(Vec<(Temporary, Target, PathBuf)>);

impl Outputs {
    /// An empty file that will be called `path`.
    pub fn create(&mut self, path: &Path) -> Result<File> {
        self.stage(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn stage(&mut self, path: &Path) -> Result<File> {
        let target = resolve(path)?;
        ensure!(self.0.iter().all(|(_, taken, _)| *taken != target), "another output has the same name");
        let temporary = match &target {
            Target::File(file) => Temporary::new_in(file.parent().expect("it is in a folder"))?,
            Target::Stream(_) | Target::Standard => Temporary::new()?,
        };
        if let Target::File(file) = &target
            && let Ok(replaced) = file.metadata()
        {
            ensure!(!replaced.permissions().readonly(), "it is read-only");
            temporary.file().set_permissions(replaced.permissions())?;
        }
        let handle = temporary.file().try_clone()?;
        self.0.push((temporary, target, path.into()));
        Ok(handle)
    }

    /// The folder in which the last file was made, which has room for others of its size.
    pub fn folder(&self) -> PathBuf {
        self.0
            .last()
            .and_then(|(file, ..)| file.path().parent())
            .map_or_else(std::env::temp_dir, Path::to_owned)
    }

    pub fn commit(self) -> Result<()> {
        let context = |path: &Path| format!("cannot write {}", path.display());
        for (temporary, target, path) in &self.0 {
            let sent = match target {
                // What is replaced may be the input, so the new contents reach the disk first.
                Target::File(file) if file.exists() => temporary.file().sync_all(),
                Target::File(_) => Ok(()),
                Target::Stream(stream) => {
                    File::options().append(true).open(stream).and_then(|into| send(temporary, into))
                }
                Target::Standard => send(temporary, io::stdout()),
            };
            sent.with_context(|| context(path))?;
        }
        for (temporary, target, path) in self.0 {
            if let Target::File(file) = target {
                temporary.rename(&file).with_context(|| context(&path))?;
            }
        }
        Ok(())
    }
}

fn send(temporary: &Temporary, mut into: impl Write) -> io::Result<()> {
    temporary.file().rewind()?;
    io::copy(&mut temporary.file(), &mut into)?;
    into.flush()
}
