//! What the tests share: the device, test data, random problems and a harness that checks them.

pub mod chunks;
pub mod data;
pub mod depth;
pub mod draw;
pub mod harness;
pub mod lines;
pub mod textures;

use std::sync::{LazyLock, Mutex, PoisonError};

use wgpu_pooling::wgpu::util::DeviceExt;
use wgpu_pooling::{Backend, DeviceClass, Family, GpuPooler, Pooler, Target, wgpu};

/// A device at WebGPU's default limits with no features. Without one, the tests fail.
pub fn gpu() -> GpuPooler {
    // One for each test, because a software device compiles one kernel at a time.
    thread_local!(static GPU: Lease = Lease::take());
    GPU.with(|lease| lease.0.clone())
}

/// A device that goes on to another test, with an empty cache. It can't be dropped with a thread's
/// locals: by then EGL has forgotten the thread, and Windows holds its loader lock.
struct Lease(GpuPooler);

static IDLE: Mutex<Vec<GpuPooler>> = Mutex::new(Vec::new());

impl Lease {
    fn take() -> Self {
        let idle = IDLE.lock().unwrap().pop();
        Self(idle.map_or_else(|| open(limits()), |gpu| GpuPooler::with_device(gpu.device(), gpu.queue())))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        IDLE.lock().unwrap().push(self.0.clone());
    }
}

/// `POOLING_DOWNLEVEL` asks for the lower tier's instead.
fn limits() -> wgpu::Limits {
    match std::env::var_os("POOLING_DOWNLEVEL") {
        Some(_) => wgpu::Limits::downlevel_defaults(),
        None => wgpu::Limits::default(),
    }
}

pub fn open(required_limits: wgpu::Limits) -> GpuPooler {
    open_with(wgpu::Features::empty(), required_limits)
}

/// With those of the `features` that the adapter has.
pub fn open_with(features: wgpu::Features, required_limits: wgpu::Limits) -> GpuPooler {
    // NVIDIA's Linux driver hangs when threads open it at the same time.
    static INSTANCE: LazyLock<Mutex<wgpu::Instance>> = LazyLock::new(|| {
        Mutex::new(wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env()))
    });
    let instance = INSTANCE.lock().unwrap_or_else(PoisonError::into_inner);
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
        .expect("the tests need a GPU or a software driver; scripts/test installs one");
    let required_limits = required_limits.or_worse_values_from(&adapter.limits());
    let descriptor = wgpu::DeviceDescriptor {
        required_features: features & adapter.features(),
        required_limits,
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    GpuPooler::with_device(&device, &queue)
}

/// Its problems are planned as large jobs, however small they are.
pub fn forced(class: DeviceClass, family: Family) -> GpuPooler {
    gpu().with_target(Target::new(class).with_family(family).with_width(0))
}

pub fn reference() -> Pooler {
    Pooler::with_backend_blocking(Backend::Reference).unwrap()
}

/// One pooler for each back end.
pub fn poolers() -> Vec<Pooler> {
    let open = |&backend| match backend {
        Backend::Gpu => gpu().into(),
        other => Pooler::with_backend_blocking(other).unwrap(),
    };
    Backend::ALL.iter().map(open).collect()
}

pub fn upload(gpu: &GpuPooler, contents: &[u8]) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

pub fn submit(gpu: &GpuPooler, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    record(&mut encoder);
    gpu.queue().submit([encoder.finish()]);
}

pub fn download<T: bytemuck::Pod + Send>(gpu: &GpuPooler, buffer: &wgpu::Buffer) -> Vec<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(gpu.device(), gpu.queue(), &buffer.slice(..), move |bytes| {
        sender.send(bytemuck::pod_collect_to_vec(&bytes.unwrap())).unwrap();
    });
    gpu.device().poll(wgpu::PollType::wait_indefinitely()).unwrap();
    receiver.recv().unwrap()
}
