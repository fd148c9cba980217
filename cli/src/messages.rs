//! What the command says on standard error. If that is closed or full, the work goes on without a word.

use std::collections::BTreeSet;
use std::fmt::{Arguments, Display};
use std::io::{Write, stderr};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// As `eprintln!`, but it never panics, and it keeps clear of the progress bar.
macro_rules! say {
    ($($format:tt)*) => { $crate::messages::line(format_args!($($format)*)) };
}

pub(crate) use say;

/// A failure that the command's own output has explained.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct AlreadyReported;

/// While many files are pooled, there is one bar for them all, and each kind of note is given once.
struct Batch {
    bar: ProgressBar,
    notes: BTreeSet<String>,
    repeats: usize,
}

static BATCH: Mutex<Option<Batch>> = Mutex::new(None);

fn batch() -> MutexGuard<'static, Option<Batch>> {
    BATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn line(text: Arguments<'_>) {
    let write = || drop(writeln!(stderr(), "{text}"));
    match &*batch() {
        Some(batch) => batch.bar.suspend(write),
        None => write(),
    }
}

fn is_new(note: &str) -> bool {
    batch().as_mut().is_none_or(|batch| {
        let is_new = batch.notes.insert(note.into());
        batch.repeats += usize::from(!is_new);
        is_new
    })
}

pub fn note(text: &str) {
    if is_new(text) {
        say!("note: {text}");
    }
}

/// A note in which `text` follows the file's name.
pub fn note_about(path: &Path, text: &str) {
    if is_new(text) {
        say!("note: {} {text}", path.display());
    }
}

pub fn wrote(path: &Path, what: impl Display) {
    if batch().is_none() {
        say!("wrote {}: {what}", path.display());
    }
}

/// A bar that shows on a terminal only. Within a batch, that has the only one.
pub fn progress(total: u64) -> ProgressBar {
    if batch().is_some() {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left").expect("it is a template");
    ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Runs `work` on this many files, with a bar for it to advance.
pub fn in_batch(files: usize, work: impl FnOnce(&ProgressBar)) {
    let bar = progress(files as u64);
    *batch() = Some(Batch { bar: bar.clone(), notes: BTreeSet::new(), repeats: 0 });
    work(&bar);
    bar.finish_and_clear();
    let repeats = batch().take().map_or(0, |batch| batch.repeats);
    if repeats > 0 {
        say!("note: the notes above hold for other files too; {repeats} repeats are left out");
    }
}

/// Drivers write to standard error while they are probed. That is shown only if `open` fails, which it may explain.
#[cfg(unix)]
pub fn without_chatter<T, E>(open: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    use std::io::Seek;
    use std::os::fd::AsFd;

    // Other threads' messages wait for this lock.
    let _speaking = batch();
    let (Ok(usual), Ok(mut chatter)) = (stderr().as_fd().try_clone_to_owned(), tempfile::tempfile()) else {
        return open();
    };
    let _ = rustix::stdio::dup2_stderr(&chatter);
    let result = open();
    let _ = rustix::stdio::dup2_stderr(usual);
    if result.is_err() {
        let _ = chatter.rewind().and_then(|()| std::io::copy(&mut chatter, &mut stderr()));
    }
    result
}

#[cfg(not(unix))]
pub fn without_chatter<T, E>(open: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    open()
}
