//! The plumbing that the examples share.

use std::error::Error;

use wgpu_pooling::{GpuPooler, wgpu};

/// Waits for the work that has been submitted, and gives the buffer's contents.
pub fn download<T: bytemuck::Pod + Send>(
    gpu: &GpuPooler,
    buffer: &wgpu::Buffer,
) -> Result<Vec<T>, Box<dyn Error>> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(gpu.device(), gpu.queue(), &buffer.slice(..), move |bytes| {
        sender.send(bytes.map(|bytes| bytemuck::pod_collect_to_vec(&bytes))).expect("the caller is waiting");
    });
    gpu.wait_blocking()?;
    Ok(receiver.recv()??)
}
