//! The `--backend` flag, and the choice that is made without it.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use clap::Args;
use wgpu_pooling::external::is_worth_a_gpu;
use wgpu_pooling::{Backend, Job, Pooler};

use crate::messages::{say, without_chatter};
use crate::options::one_of;

#[derive(Args)]
pub struct BackendFlag {
    /// What to compute on, with no falling back. The default is the CPU, or a real GPU where that is sooner done.
    #[arg(long, value_parser = one_of(Backend::ALL))]
    backend: Option<Backend>,
    /// The poolers that have been opened: the usual one, and the CPU for light jobs.
    #[arg(skip)]
    opened: Mutex<[Option<Pooler>; 2]>,
}

impl BackendFlag {
    /// The back end that was demanded, or else a real GPU if there is one.
    pub fn open(&self) -> Result<Pooler> {
        self.opened(false)
    }

    /// The back end that was demanded, or else the CPU.
    pub fn for_light_work(&self) -> Result<Pooler> {
        self.opened(self.backend.is_none())
    }

    pub fn for_job(&self, job: &Job) -> Result<Pooler> {
        if is_worth_a_gpu(job) { self.open() } else { self.for_light_work() }
    }

    /// Opens it once, and says which device it is.
    fn opened(&self, is_light: bool) -> Result<Pooler> {
        let slot = &mut self.opened.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(is_light)];
        if let Some(pooler) = slot {
            return Ok(pooler.clone());
        }
        let pooler = match if is_light { Some(Backend::Cpu) } else { self.backend } {
            Some(Backend::Gpu) => without_chatter(|| Pooler::with_backend_blocking(Backend::Gpu))?,
            Some(backend) => Pooler::with_backend_blocking(backend)?,
            None => without_chatter(Pooler::new_blocking)?,
        };
        match self.backend {
            Some(_) => say!("device: {}", pooler.device_name()),
            None if is_light => {
                say!("device: {}, because it is done sooner than a GPU", pooler.device_name())
            }
            None => say!("device: {}, because {}", pooler.device_name(), pooler.reason()),
        }
        Ok(slot.insert(pooler).clone())
    }
}
