//! A job on the CPU, and a memory copy on the same threads.

use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use wgpu_pooling::{CpuPrepared, Job, Slices, Slot};

use super::timing::Contest;

/// Large enough that sharing a piece out costs nothing beside copying it.
const COPY_PIECE: usize = 256 << 10;

/// Bytes that start on a cache line, as a framework's tensors do.
struct Aligned(Vec<u8>, usize);

impl Aligned {
    fn new(size: usize, contents: Option<&[u8]>) -> Self {
        let mut aligned = Self(vec![1; size + 64], size);
        if let Some(contents) = contents {
            aligned.bytes()[..contents.len()].copy_from_slice(contents);
        }
        aligned
    }

    fn bytes(&mut self) -> &mut [u8] {
        let skip = self.0.as_ptr().align_offset(64);
        &mut self.0[skip..skip + self.1]
    }
}

pub fn contest(job: &Job, data: &[(Slot, Vec<u8>)]) -> Result<Contest<'static>> {
    let mut prepared = CpuPrepared::new(job)?;
    let buffer = |&slot: &Slot| {
        let given = data.iter().find(|(given, _)| *given == slot).map(|(_, bytes)| &bytes[..]);
        Some((slot, given.is_some(), Aligned::new(job.buffer_size(slot)? as usize, given)))
    };
    let mut buffers: Vec<_> = Slot::ALL.iter().filter_map(buffer).collect();
    let bytes: usize = buffers.iter().map(|(.., buffer)| buffer.1).sum();
    let [mut from, mut to] = [(); 2].map(|()| Aligned::new(bytes / 2, None));
    Ok(Contest {
        kernel: prepared.kernel_name(),
        bytes: bytes as u64,
        job: Box::new(move || {
            let slices =
                buffers.iter_mut().fold(Slices::new(), |slices, (slot, is_read, buffer)| match slot {
                    Slot::Input => slices.input(buffer.bytes()),
                    Slot::Gradient => slices.gradient(buffer.bytes()),
                    Slot::Indices if *is_read => slices.indices(bytemuck::cast_slice(buffer.bytes())),
                    Slot::Indices => slices.indices_out(bytemuck::cast_slice_mut(buffer.bytes())),
                    _ => slices.output(buffer.bytes()),
                });
            in_pool(|| Ok(prepared.run(slices)?))
        }),
        copy: Box::new(move || {
            let pieces = to.bytes().par_chunks_mut(COPY_PIECE).zip(from.bytes().par_chunks(COPY_PIECE));
            in_pool(|| {
                pieces.for_each(|(to, from)| to.copy_from_slice(from));
                Ok(())
            })
        }),
    })
}

/// Times `work` on one of the pool's threads, which then takes part in it, as the calling thread
/// does in other libraries.
fn in_pool(work: impl FnOnce() -> Result<()> + Send) -> Result<Duration> {
    rayon::scope(|_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    })
}
