//! One command on many files. A file that fails is reported, and the rest go on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use crate::files::{Folders, extension, resolve};
use crate::format::Format;
use crate::messages::{AlreadyReported, in_batch, note, say};

/// Each file in hand is held in memory, so no more than this many are.
const MOST_AT_ONCE: usize = 8;

#[derive(Args, Clone)]
pub struct Paths {
    /// The input and then the output, where - is standard input or output. Or several inputs, or a folder
    /// of them, and then a folder for the results.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for the results, which is made if need be. Every PATH is then an input.
    #[arg(long, value_name = "FOLDER")]
    out_dir: Option<PathBuf>,
    /// The format of results that go to a folder or a pipe, such as png or tif. The default is the input's.
    #[arg(long, value_name = "ENDING", value_parser = ending)]
    pub format: Option<String>,
}

fn ending(text: &str) -> Result<String> {
    let ending = text.trim_start_matches('.').to_ascii_lowercase();
    Format::named(&ending).map(|_| ending).context("expected png, jpg, tif, webp, bmp, gif or npy")
}

pub enum Work<'a> {
    /// An input, and its output if one was named.
    One(&'a Path, Option<&'a Path>),
    Many(Batch<'a>),
}

pub struct Batch<'a> {
    inputs: &'a [PathBuf],
    folder: &'a Path,
    format: Option<&'a str>,
}

impl Paths {
    pub fn work(&self) -> Result<Work<'_>> {
        let many = |inputs, folder| Ok(Work::Many(Batch { inputs, folder, format: self.format.as_deref() }));
        let is_folder =
            |path: &Path| path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        match (&self.paths[..], &self.out_dir) {
            (inputs, Some(folder)) => many(inputs, folder),
            ([input], None) if input.is_dir() => {
                bail!("{} is a folder; name another for the results", input.display())
            }
            ([input], None) => Ok(Work::One(input, None)),
            ([input, folder], None) if input.is_dir() => many(&self.paths[..1], folder),
            ([inputs @ .., folder], None) if is_folder(folder) => many(inputs, folder),
            ([input, output], None) => Ok(Work::One(input, Some(output))),
            _ => bail!("several inputs need a folder for their results; name it with --out-dir"),
        }
    }
}

impl Batch<'_> {
    /// Calls `pool` with each input and its output. Of a folder, the files whose formats it `takes` are inputs.
    pub fn run(
        &self,
        takes: fn(Format) -> bool,
        pool: impl Fn(&Path, &Path) -> Result<()> + Sync,
    ) -> Result<()> {
        let inputs = self.list(takes)?;
        ensure!(!inputs.is_empty(), "there are no files to pool; a folder's own folders aren't searched");
        let _made = Folders::make(self.folder)
            .with_context(|| format!("cannot make the folder {}", self.folder.display()))?;
        let originals: BTreeSet<_> = inputs.iter().filter_map(|input| resolve(input).ok()).collect();
        let mut taken = BTreeSet::new();
        let mut output_of = |input: &Path| {
            let mut output = self.folder.join(input.file_name().context("it names no file")?);
            if let Some(ending) = self.format.or((extension(input) == "npz").then_some("npy")) {
                output.set_extension(ending);
            }
            let target = resolve(&output).with_context(|| format!("cannot write {}", output.display()))?;
            ensure!(!originals.contains(&target), "its result would replace an input; name another folder");
            // Some file systems don't tell letter cases apart.
            ensure!(
                taken.insert(output.to_string_lossy().to_lowercase()),
                "another input's result is called {} already",
                output.display()
            );
            Ok(output)
        };
        let jobs: Vec<(_, Result<_>)> = inputs.iter().map(|input| (input, output_of(input))).collect();

        let (next, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_AT_ONCE);
        in_batch(jobs.len(), |bar| {
            let work = || {
                while let Some((input, output)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let describe = |error: &anyhow::Error| format!("{error:#}");
                    let pooled = output
                        .as_ref()
                        .map_err(describe)
                        .and_then(|output| pool(input, output).map_err(|error| describe(&error)));
                    if let Err(reason) = pooled {
                        say!("error: {}: {reason}", input.display());
                        failed.fetch_add(1, Ordering::Relaxed);
                    }
                    bar.inc(1);
                }
            };
            std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
        });
        let failed = failed.into_inner();
        say!("wrote {} of {} files into {}", jobs.len() - failed, jobs.len(), self.folder.display());
        if failed > 0 { Err(AlreadyReported.into()) } else { Ok(()) }
    }

    fn list(&self, takes: fn(Format) -> bool) -> Result<Vec<PathBuf>> {
        let (mut files, mut others) = (Vec::new(), 0);
        for input in self.inputs {
            if !input.is_dir() {
                files.push(input.clone());
                continue;
            }
            let entries =
                input.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            let entries: BTreeSet<PathBuf> =
                entries.with_context(|| format!("cannot read {}", input.display()))?;
            let is_hidden =
                |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            for path in entries.into_iter().filter(|path| !is_hidden(path) && path != self.folder) {
                let is_taken = Format::named(&extension(&path).replace("npz", "npy")).is_some_and(takes);
                if is_taken && !path.is_dir() { files.push(path) } else { others += 1 }
            }
        }
        if others > 0 {
            note(&format!(
                "{others} of the folder's entries are folders or other kinds of file, and are left alone"
            ));
        }
        Ok(files)
    }
}
