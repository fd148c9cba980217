//! Files that vanish unless they are given a name, even if the command is interrupted.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::NamedTempFile;

static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn live() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Temporary {
    file: NamedTempFile,
    _listing: Listing,
}

struct Listing(PathBuf);

impl Drop for Listing {
    fn drop(&mut self) {
        live().remove(&self.0);
    }
}

impl Temporary {
    /// A private file in the system's folder for them.
    pub fn new() -> io::Result<Self> {
        Self::listed(NamedTempFile::new)
    }

    /// Opened as any new file is, it gets the usual permissions instead of private ones.
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        Self::listed(|| tempfile::Builder::new().make_in(folder, |name| File::create_new(name)))
    }

    fn listed(create: impl FnOnce() -> io::Result<NamedTempFile>) -> io::Result<Self> {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(remove_all_at_a_signal);
        let mut live = live();
        let file = create()?;
        live.insert(file.path().into());
        Ok(Self { _listing: Listing(file.path().into()), file })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn rename(self, path: &Path) -> io::Result<()> {
        Ok(self.file.persist(path).map(drop)?)
    }
}

#[cfg(unix)]
fn remove_all_at_a_signal() {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            // The lock is held to the end, so that no other file is made.
            let live = live();
            live.iter().for_each(|path| drop(std::fs::remove_file(path)));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
fn remove_all_at_a_signal() {}
