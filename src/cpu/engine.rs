//! What every traversal offers once it has been prepared for a job.

pub trait Engine: Send + Sync {
    fn name(&self) -> String;
    fn run(&mut self, buffers: Buffers<'_>);
}

/// Slices that are known to be long enough. Those that a job doesn't read are empty.
#[derive(Default)]
pub struct Buffers<'a> {
    pub input: &'a [u8],
    pub weights: &'a [u8],
    pub gradient: &'a [u8],
    pub boxes: &'a [u8],
    pub indices: &'a [u32],
    pub output: Option<&'a mut [u8]>,
    pub indices_out: Option<&'a mut [u32]>,
}
