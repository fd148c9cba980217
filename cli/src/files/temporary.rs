//! Files and folders that vanish unless they are given a name, even if the command is interrupted.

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
        let mut live = watching();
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

/// The folders that had to be made for a path. Those that are still empty vanish when this is dropped.
pub struct Folders(Vec<Listing>);

impl Folders {
    pub fn make(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let missing = path.ancestors().take_while(|folder| !folder.exists());
        let made = Self(missing.map(|folder| Listing(folder.into())).collect());
        watching().extend(made.0.iter().map(|Listing(folder)| folder.clone()));
        std::fs::create_dir_all(path)?;
        Ok(made)
    }
}

impl Drop for Folders {
    fn drop(&mut self) {
        self.0.iter().for_each(|Listing(folder)| drop(std::fs::remove_dir(folder)));
    }
}

/// The list of what is to be removed, which signals are watched for from now on.
fn watching() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(remove_all_at_a_signal);
    live()
}

#[cfg(unix)]
fn remove_all_at_a_signal() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};

    let watched = [SIGINT, SIGTERM, SIGXCPU, SIGXFSZ]
        .into_iter()
        .chain([SIGHUP, SIGQUIT].into_iter().filter(|&it| !is_ignored(it)));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(watched) else { return };
    std::thread::spawn(move || {
        // A write past the limit on a file's size then fails, and is reported as any other.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            // The lock is held to the end, so that no other file is made.
            let live = live();
            live.iter()
                .rev()
                .for_each(|path| drop(std::fs::remove_file(path).or_else(|_| std::fs::remove_dir(path))));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

/// Whether the command was started with this signal ignored, as `nohup` starts it. Only Linux tells. Elsewhere it is
/// taken to be so unless there is a terminal, which `nohup` takes away.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let bits =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    bits.map_or(!io::IsTerminal::is_terminal(&io::stderr()), |bits| bits >> (signal - 1) & 1 == 1)
}

#[cfg(not(unix))]
fn remove_all_at_a_signal() {}
