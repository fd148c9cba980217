//! Reads text files, and writes output files whole or not at all.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

pub fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Files that get their names together, once all have been written. Dropped early, they vanish.
#[derive(Default)]
pub struct Outputs(Vec<(NamedTempFile, PathBuf)>);

impl Outputs {
    /// An empty file that will be called `path`.
    pub fn create(&mut self, path: &Path) -> Result<File> {
        self.stage(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn stage(&mut self, path: &Path) -> Result<File> {
        let path = std::path::absolute(path)?;
        // A rename would replace a link or a device, where people mean what it leads to.
        let path = path.canonicalize().unwrap_or(path);
        ensure!(path.is_file() || !path.exists(), "it is not a regular file");
        ensure!(self.0.iter().all(|(_, taken)| *taken != path), "another output has the same name");
        let folder = path.parent().filter(|folder| folder.is_dir()).context("its folder doesn't exist")?;

        // Opened as any new file is, it gets the usual permissions instead of private ones.
        let file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Ok(replaced) = path.metadata() {
            ensure!(!replaced.permissions().readonly(), "it is read-only");
            file.as_file().set_permissions(replaced.permissions())?;
        }
        let handle = file.as_file().try_clone()?;
        self.0.push((file, path));
        Ok(handle)
    }

    pub fn commit(self) -> Result<()> {
        let context = |path: &Path| format!("cannot write {}", path.display());
        // What is replaced may be the input, so the new contents reach the disk first.
        for (file, path) in self.0.iter().filter(|(_, path)| path.exists()) {
            file.as_file().sync_all().with_context(|| context(path))?;
        }
        for (file, path) in self.0 {
            file.persist(&path).with_context(|| context(&path))?;
        }
        Ok(())
    }
}
