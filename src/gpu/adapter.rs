//! Finding an adapter and opening a device on it.

use super::wgpu;
use crate::{Error, Result};

const ADVICE: &str = if cfg!(target_family = "wasm") {
    "This browser has no WebGPU here. Use a recent Chrome, Edge, Firefox or Safari, on a page served over HTTPS or from localhost."
} else if cfg!(target_os = "windows") {
    "Install your graphics card's driver, with Direct3D 12 or Vulkan."
} else if cfg!(target_vendor = "apple") {
    "Metal is needed, which some virtual machines lack."
} else {
    "Install a Vulkan driver. On Debian or Ubuntu, `sudo apt install mesa-vulkan-drivers libvulkan1` gives one that works with no GPU."
};

pub async fn open_device() -> Result<(wgpu::Device, wgpu::Queue)> {
    let adapter = find_adapter().await?;
    let most = adapter.limits();
    // Many surfaces have this format.
    let mut features = wgpu::Features::BGRA8UNORM_STORAGE;
    features.set(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS, shares_memory(adapter.get_info().device_type));
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("wgpu-pooling"),
        required_limits: wgpu::Limits {
            max_storage_buffer_binding_size: most.max_storage_buffer_binding_size,
            max_buffer_size: most.max_buffer_size,
            ..wgpu::Limits::default().or_worse_values_from(&most)
        },
        required_features: adapter.features() & features,
        ..Default::default()
    };
    adapter.request_device(&descriptor).await.map_err(Error::device)
}

pub fn shares_memory(kind: wgpu::DeviceType) -> bool {
    matches!(kind, wgpu::DeviceType::IntegratedGpu | wgpu::DeviceType::Cpu)
}

async fn find_adapter() -> Result<wgpu::Adapter> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Err(Error::no_adapter(
            "wgpu was built with no back end; turn on wgpu-pooling's `native` feature, or one of wgpu's own.",
        ));
    }
    let instance = wgpu::util::new_instance_with_webgpu_detection(
        wgpu::InstanceDescriptor::new_without_display_handle_from_env(),
    );
    choose(&instance.await).await
}

/// A browser offers one adapter, and all of WebGPU's have compute shaders.
#[cfg(target_family = "wasm")]
async fn choose(instance: &wgpu::Instance) -> Result<wgpu::Adapter> {
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    instance.request_adapter(&options).await.map_err(|_| Error::no_adapter(ADVICE))
}

/// Chooses as wgpu does, but only among the adapters that have compute shaders.
#[cfg(not(target_family = "wasm"))]
async fn choose(instance: &wgpu::Instance) -> Result<wgpu::Adapter> {
    use super::wgpu::{DeviceType, PowerPreference};

    let mut adapters = instance.enumerate_adapters(wgpu::Backends::all()).await;
    let mut error = Error::no_adapter(ADVICE);
    if let Ok(wanted) = std::env::var("WGPU_ADAPTER_NAME") {
        adapters.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase()));
        error = Error::no_adapter("None has a name that contains WGPU_ADAPTER_NAME.");
    }
    if !adapters.is_empty() {
        let advice = "Those that could be chosen have no compute shaders, which need Vulkan, Metal, Direct3D 12, OpenGL 4.3 or OpenGL ES 3.1.";
        error = Error::no_adapter(advice).with_kind(crate::ErrorKind::NoComputeShaders);
    }
    let preference = PowerPreference::from_env().unwrap_or(PowerPreference::HighPerformance);
    let rank = |adapter: &wgpu::Adapter| match (adapter.get_info().device_type, preference) {
        (_, PowerPreference::None)
        | (DeviceType::DiscreteGpu, PowerPreference::HighPerformance)
        | (DeviceType::IntegratedGpu, PowerPreference::LowPower) => 0,
        (DeviceType::DiscreteGpu | DeviceType::IntegratedGpu, _) => 1,
        (DeviceType::Other, _) => 2,
        (DeviceType::VirtualGpu, _) => 3,
        (DeviceType::Cpu, _) => 4,
    };
    let computes = |adapter: &wgpu::Adapter| {
        adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
    };
    adapters.into_iter().filter(computes).min_by_key(rank).ok_or(error)
}
