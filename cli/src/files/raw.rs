//! Elements that lie in a file as they would in memory, read and written a view at a time.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use tempfile::SpooledTempFile;
use wgpu_pooling::TensorInfo;

/// Moving this many unwanted bytes costs about as much as one more call to the system.
const LONGEST_GAP: u64 = 4 << 10;
/// The most bytes that are moved at once for the sake of several runs.
const LONGEST_SPAN: u64 = 128 << 10;
const HELD_BYTES: usize = 32 << 20;

pub struct Raw<F> {
    pub file: F,
    pub first_byte: u64,
    /// The bytes of an element.
    pub size: usize,
}

impl Raw<SpooledTempFile> {
    /// Room for a dense tensor: in memory if it is small, and otherwise in a file of `folder` that has no name.
    pub fn unnamed(folder: &Path, tensor: &TensorInfo) -> io::Result<Self> {
        let (mut file, size) = (tempfile::spooled_tempfile_in(HELD_BYTES, folder), tensor.dtype().size());
        file.set_len(tensor.element_count() * size as u64)?;
        Ok(Self { file, first_byte: 0, size })
    }
}

impl<F: Read + Seek> Raw<F> {
    /// The elements of `view`, in row-major order.
    pub fn read(&mut self, view: &TensorInfo) -> Result<Vec<u8>> {
        let wanted = usize::try_from(view.element_count())? * self.size;
        let mut bytes: Vec<u8> = bytemuck::allocation::try_zeroed_vec(wanted)
            .map_err(|()| anyhow!("there isn't enough memory for {wanted} bytes of it"))?;
        let (mut rest, mut buffer) = (&mut bytes[..], Vec::new());
        in_spans(view, self.size, |span, runs| {
            let mut next = |run: &Range<usize>| rest.split_off_mut(..run.len()).expect("the runs add up");
            if let [run] = runs {
                return self.read_at(span.start, next(run));
            }
            buffer.resize((span.end - span.start) as usize, 0);
            self.read_at(span.start, &mut buffer)?;
            runs.iter().for_each(|run| next(run).copy_from_slice(&buffer[run.clone()]));
            Ok(())
        })?;
        Ok(bytes)
    }

    fn read_at(&mut self, place: u64, into: &mut [u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.first_byte + place))?;
        self.file.read_exact(into)
    }
}

impl<F: Read + Seek + Write> Raw<F> {
    /// The reverse. The file must have its whole length already.
    pub fn write(&mut self, view: &TensorInfo, mut bytes: &[u8]) -> io::Result<()> {
        let mut buffer = Vec::new();
        in_spans(view, self.size, |span, runs| {
            let mut next = |run: &Range<usize>| bytes.split_off(..run.len()).expect("the runs add up");
            let whole = if let [run] = runs {
                next(run)
            } else {
                buffer.resize((span.end - span.start) as usize, 0);
                self.read_at(span.start, &mut buffer)?;
                runs.iter().for_each(|run| buffer[run.clone()].copy_from_slice(next(run)));
                &buffer
            };
            self.file.seek(SeekFrom::Start(self.first_byte + span.start))?;
            self.file.write_all(whole)
        })
    }
}

/// Calls `visit` with each span of bytes that holds runs near each other, and where in the span those are.
fn in_spans(
    view: &TensorInfo,
    size: usize,
    mut visit: impl FnMut(Range<u64>, &[Range<usize>]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut span, mut runs) = (0..0, Vec::new());
    for run in view.runs() {
        let (start, end) = (run.start * size as u64, run.end * size as u64);
        let is_near =
            (span.end..=span.end + LONGEST_GAP).contains(&start) && end - span.start <= LONGEST_SPAN;
        if !is_near && !runs.is_empty() {
            visit(span.clone(), &runs)?;
            runs.clear();
        }
        span = if runs.is_empty() { start } else { span.start }..end;
        runs.push((start - span.start) as usize..(end - span.start) as usize);
    }
    if runs.is_empty() { Ok(()) } else { visit(span, &runs) }
}
