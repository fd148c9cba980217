//! The `--backend` flag. Without it, the library chooses.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use clap::Args;
use wgpu_pooling::{Backend, Job, Pooler};

use crate::messages::{say, without_chatter};
use crate::options::one_of;

#[derive(Args, Clone, Default)]
pub struct BackendFlag {
    /// What to compute on, with no falling back. The default is the CPU, or a real GPU where that is sooner done.
    #[arg(long, value_parser = one_of(Backend::ALL))]
    backend: Option<Backend>,
    /// The pooler for files, once it is open.
    #[arg(skip)]
    opened: Arc<Mutex<Option<Pooler>>>,
    /// The back ends that have been named to the user.
    #[arg(skip)]
    named: Arc<Mutex<Vec<Backend>>>,
}

impl BackendFlag {
    /// The back end that was demanded, or else a real GPU if there is one.
    pub fn best(&self) -> Result<Pooler> {
        Ok(self.name(without_chatter(|| {
            self.backend.map_or_else(Pooler::new_blocking, Pooler::with_backend_blocking)
        })?))
    }

    /// The back end that was demanded, or else whichever is done soonest with each job.
    pub fn soonest(&self) -> Result<Pooler> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if opened.is_none() {
            *opened = Some(if self.backend.is_some() { self.best()? } else { Pooler::soonest() });
        }
        Ok(opened.clone().expect("it has been opened"))
    }

    pub fn for_job(&self, job: &Job) -> Result<Pooler> {
        let pooler = self.soonest()?;
        Ok(self.name(without_chatter(|| pooler.for_job(job))?))
    }

    /// Says which device it is, once.
    fn name(&self, pooler: Pooler) -> Pooler {
        let mut named = self.named.lock().unwrap_or_else(PoisonError::into_inner);
        if !named.contains(&pooler.backend()) {
            named.push(pooler.backend());
            match self.backend {
                Some(_) => say!("device: {}", pooler.device_name()),
                None => say!("device: {}, because {}", pooler.device_name(), pooler.reason()),
            }
        }
        pooler
    }
}
