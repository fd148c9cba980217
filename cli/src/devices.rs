//! `devices`: the adapters that wgpu finds.

use std::io::{Write, stdout};

use anyhow::Result;
use wgpu_pooling::{Backend, Pooler, wgpu};

use crate::messages::without_chatter;

pub fn adapters() -> Vec<wgpu::Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()))
}

pub fn run() -> Result<()> {
    let (adapters, pooler) = without_chatter(|| Pooler::new_blocking().map(|pooler| (adapters(), pooler)))?;
    let chosen = pooler.gpu().map(|gpu| gpu.device().adapter_info());
    for adapter in adapters {
        let info = adapter.get_info();
        let mark = if chosen.as_ref() == Some(&info) { '*' } else { ' ' };
        let kind = match info.device_type {
            wgpu::DeviceType::Cpu => "software driver",
            wgpu::DeviceType::DiscreteGpu => "discrete GPU",
            wgpu::DeviceType::IntegratedGpu => "integrated GPU",
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => "GPU",
        };
        let flags = adapter.get_downlevel_capabilities().flags;
        let ability = match flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS) {
            true => format!("tensors up to {} MiB", adapter.limits().max_storage_buffer_binding_size >> 20),
            false => "no compute shaders".into(),
        };
        writeln!(
            stdout(),
            "{mark} {}: {kind}, {}, {}, {ability}",
            info.name,
            info.backend,
            info.driver_info
        )?;
    }
    let mark = if chosen.is_none() { '*' } else { ' ' };
    writeln!(stdout(), "{mark} {}", Pooler::with_backend_blocking(Backend::Cpu)?.device_name())?;
    writeln!(stdout(), "The default is marked, because {}.", pooler.reason())?;
    writeln!(stdout(), "Files are pooled on the CPU all the same, unless a GPU would be done sooner.")?;
    Ok(writeln!(stdout(), "--backend chooses another, and WGPU_ADAPTER_NAME or WGPU_BACKEND which adapter.")?)
}
