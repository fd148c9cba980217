//! Reads text files, and writes output files whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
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
    pub fn add(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<()> {
        let staged = self.stage(path, write).with_context(|| format!("cannot write {}", path.display()))?;
        self.0.push(staged);
        Ok(())
    }

    fn stage(
        &self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<(NamedTempFile, PathBuf)> {
        let path = std::path::absolute(path)?;
        // A rename would replace a link or a device, where people mean what it leads to.
        let path = path.canonicalize().unwrap_or(path);
        ensure!(path.is_file() || !path.exists(), "it is not a regular file");
        ensure!(self.0.iter().all(|(_, taken)| *taken != path), "another output has the same name");
        let folder = path.parent().filter(|folder| folder.is_dir()).context("its folder doesn't exist")?;

        // Opened as any new file is, it gets the usual permissions instead of private ones.
        let file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        let mut writer = BufWriter::new(file.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        Ok((file, path))
    }

    pub fn commit(self) -> Result<()> {
        for (file, path) in self.0 {
            file.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}
