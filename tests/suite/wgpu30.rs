//! The GPU back end on a device of wgpu 30, in a program that also uses wgpu 31.

use wgpu_pooling::wgpu30::wgpu::{self, BufferUsages, util::DeviceExt};
use wgpu_pooling::wgpu30::{Bindings, GpuPooler};
use wgpu_pooling::{Backend, DType, Job, Pool, Pooler, TensorInfo, TensorView, TextureInfo, Window};

/// A device that the program opened for itself, as Burn does.
fn own_device() -> GpuPooler {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    GpuPooler::with_device(&device, &queue)
}

/// Runs `job` on `input` in the program's own encoder, and reads the result back.
fn record(gpu: &GpuPooler, job: &Job, input: Bindings<'_>) -> Vec<u8> {
    let size = job.output().buffer_size();
    let [output, readback] =
        [BufferUsages::STORAGE | BufferUsages::COPY_SRC, BufferUsages::MAP_READ | BufferUsages::COPY_DST]
            .map(|usage| {
                gpu.device().create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size,
                    usage,
                    mapped_at_creation: false,
                })
            });
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    gpu.prepare(job).unwrap().bind(input.output(&output)).unwrap().record(&mut encoder);
    encoder.copy_buffer_to_buffer(&output, 0, &readback, 0, size);
    gpu.queue().submit([encoder.finish()]);
    readback.map_async(wgpu::MapMode::Read, .., drop);
    gpu.wait_blocking().unwrap();
    readback.get_mapped_range(..).unwrap().to_vec()
}

#[test]
fn it_records_on_the_programs_own_buffers_and_textures() {
    let (gpu, bytes) = (own_device(), [1_u8, 9, 2, 4, 7, 0, 6, 5, 5, 3, 8, 6, 2, 1, 3, 4]);
    let usage = BufferUsages::STORAGE;
    let buffer = gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &bytes,
        usage,
    });
    let job = Job::forward(&Pool::max(2), &TensorInfo::new(DType::U8, [1, 1, 2, 8])).unwrap();
    assert_eq!(record(&gpu, &job, Bindings::new().input(&buffer)), [9, 8, 7, 6]);

    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, height: 2, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    };
    let texture = gpu.device().create_texture_with_data(gpu.queue(), &descriptor, Default::default(), &bytes);
    let job = Job::from_texture(&Pool::max(2), TextureInfo::try_from(&texture).unwrap()).unwrap();
    assert_eq!(record(&gpu, &job, Bindings::new().input(&texture)), [7, 9, 8, 6]);
}

#[test]
fn both_versions_give_the_references_answer_from_host_data_side_by_side() {
    let poolers = [Pooler::from(own_device()), Pooler::with_backend_blocking(Backend::Gpu).unwrap()];
    assert!(poolers[0].backend() == Backend::Gpu && poolers[0].gpu().is_none() && poolers[1].gpu().is_some());
    let reference = Pooler::with_backend_blocking(Backend::Reference).unwrap();
    let bytes: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(2 * 3 * 19 * 45).collect();
    let input = TensorView::new(&bytes, [2, 3, 19, 45]).unwrap();
    for op in [Pool::argmax([2, 3]), Pool::min([7, 9]).stride(1), Pool::avg(Window::Global)] {
        let want = reference.run_blocking(&op, &input).unwrap();
        for pooler in &poolers {
            assert!(pooler.run_blocking(&op, &input).unwrap() == want, "{op:?}");
        }
    }
}

#[test]
fn a_destroyed_device_gives_the_device_error() {
    let gpu = GpuPooler::new_blocking().unwrap();
    gpu.device().destroy();
    assert_eq!(gpu.wait_blocking().unwrap_err().code(), "device");
    let input = TensorView::new(&[1.0_f32, 2.0], [1, 1, 2]).unwrap();
    assert_eq!(Pooler::from(gpu).run_blocking(&Pool::max(2), input).unwrap_err().code(), "device");
}
