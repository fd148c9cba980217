//! Runs modules on a device with and without specialising, and compares all that they write.

use std::collections::HashMap;
use std::mem::discriminant;

use wgpu::util::{BufferInitDescriptor, DeviceExt, DownloadBuffer};

use super::compose::Module;
use crate::{
    DType, Dispatch, Family, Job, Layout, Nan, Pool, Program, Reduce, Slot, Target, TensorInfo, Window,
};

struct Device(wgpu::Device, wgpu::Queue);

impl Device {
    fn open() -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .expect("the tests need a GPU or a software driver; scripts/test installs one");
        let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Self(device, queue)
    }

    fn buffer(&self, contents: &[u8], usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.0.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }

    /// The bytes of the output and of the indices, when `write` turns each module into text.
    fn run(&self, job: &Job, program: &Program, write: fn(Module) -> String) -> Vec<Vec<u8>> {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let filled = |&slot: &Slot| {
            let size = if slot == Slot::Scratch { program.scratch_size() } else { job.buffer_size(slot)? };
            let mut bytes =
                job.kind.tensor(slot).filter(|_| !job.kind.writes(slot)).map_or(Vec::new(), elements);
            bytes.resize(size as usize, 0);
            Some((slot, self.buffer(&bytes, usage)))
        };
        let buffers: HashMap<_, _> = Slot::ALL.iter().filter_map(filled).collect();
        for dispatch in program.dispatches() {
            self.dispatch(dispatch, write(super::module(&dispatch.0.kernel)), &buffers);
        }
        [Slot::Output, Slot::Indices]
            .iter()
            .filter_map(|slot| Some(self.download(buffers.get(slot)?)))
            .collect()
    }

    fn dispatch(&self, dispatch: &Dispatch, wgsl: String, buffers: &HashMap<Slot, wgpu::Buffer>) {
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let pipeline = self.0.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&dispatch.name()),
            layout: None,
            module: &self.0.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        let uniform = self.buffer(dispatch.uniform(), wgpu::BufferUsages::UNIFORM);
        let storage = dispatch.buffers().into_iter().map(|it| {
            let (buffer, size) = (&buffers[&it.slot], it.size.try_into().ok());
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: it.offset, size })
        });
        let resources = std::iter::once(uniform.as_entire_binding()).chain(storage);
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group =
            self.0.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

        let mut encoder = self.0.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(dispatch.workgroups()[0], 1, 1);
        drop(pass);
        self.1.submit([encoder.finish()]);
    }

    fn download(&self, buffer: &wgpu::Buffer) -> Vec<u8> {
        let (sender, receiver) = std::sync::mpsc::channel();
        DownloadBuffer::read_buffer(&self.0, &self.1, &buffer.slice(..), move |bytes| {
            sender.send(bytes.unwrap().to_vec()).unwrap();
        });
        self.0.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        receiver.recv().unwrap()
    }
}

/// Small whole numbers, whose sums are the same in any order.
fn elements(info: &TensorInfo) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(15);
    let element = |_| match (info.dtype(), rng.u8(1..100)) {
        (DType::F32, value) => f32::from(value).to_le_bytes().to_vec(),
        (DType::F16, value) => half::f16::from(value).to_le_bytes().to_vec(),
        (dtype, value) => [value, 0][..dtype.size()].to_vec(),
    };
    (0..info.element_count()).flat_map(element).collect()
}

fn jobs() -> Vec<(Family, Job)> {
    let forward = |family, op: Pool, dtype, shape: &[usize]| {
        (family, Job::forward(&op, &TensorInfo::new(dtype, shape)).unwrap())
    };
    let backward = |op: Pool, dtype| {
        let input = TensorInfo::new(dtype, [1, 2, 5, 7]);
        let gradient = Job::forward(&op, &input).unwrap().output().clone();
        (Family::Tiled, Job::backward(&op, &input, &gradient).unwrap())
    };
    let last = |op: Pool| op.layout(Layout::ChannelsLast);
    vec![
        forward(
            Family::General,
            Pool::new(Reduce::Sum, Window::adaptive(3)).nan(Nan::Ignore),
            DType::F16,
            &[1, 2, 7, 8],
        ),
        forward(Family::Tiled, Pool::max(5).stride(1).padding(2), DType::U8, &[1, 2, 6, 19]),
        forward(Family::Tiled, last(Pool::argmin(3).stride(2).padding(1)), DType::F32, &[1, 7, 7, 8]),
        forward(
            Family::Separable,
            Pool::new(Reduce::Sum, 15).stride(1).padding(7),
            DType::F32,
            &[1, 1, 20, 40],
        ),
        forward(Family::Separable, Pool::max(21).stride(1).padding(10), DType::U8, &[1, 2, 70]),
        forward(Family::Reduce, Pool::avg(Window::Global), DType::I16, &[1, 3, 31, 33]),
        backward(Pool::new(Reduce::Sum, 3).stride(2).padding(1), DType::F32),
        backward(Pool::max(2).dilation(2), DType::F16),
    ]
}

#[test]
fn a_module_means_the_same_with_and_without_specialising() {
    let (device, mut traversals) = (Device::open(), std::collections::HashSet::new());
    for (family, job) in jobs() {
        let program = Program::new(&job, &Target::default().with_family(family)).unwrap();
        let names: Vec<_> = program.dispatches().iter().map(Dispatch::name).collect();
        let specialized = device.run(&job, &program, Module::specialized);
        assert!(specialized[0].iter().any(|&byte| byte != 0), "{names:?} wrote nothing");
        assert_eq!(specialized, device.run(&job, &program, Module::unspecialized), "{names:?}");
        traversals.extend(program.dispatches().iter().map(|it| discriminant(&it.0.kernel.recipe.traversal)));
    }
    assert_eq!(traversals.len(), 6, "a traversal wasn't run");
}
