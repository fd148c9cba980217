//! A `Program`, run by hand with nothing but wgpu.

use std::collections::HashMap;

use wgpu_pooling::wgpu::util::DeviceExt;
use wgpu_pooling::{DType, Job, Placement, Pool, Program, Slot, Target, TensorInfo, TensorView, wgpu};

use crate::support::{download, gpu, reference, submit, upload};

#[test]
fn a_program_of_several_dispatches_runs_by_hand() {
    let gpu = gpu();
    let device = gpu.device();
    let pixels: Vec<_> = (0..2 * 30 * 41_u32).map(|number| (number * 7919 % 1009) as f32).collect();
    let input = TensorView::new(&pixels, [1, 2, 30, 41]).unwrap();
    let op = Pool::argmax([15, 17]).stride(1).padding(2);
    let job = Job::forward(&op, input.info()).unwrap();
    let program = Program::new(&job, &Target::default()).unwrap();
    assert_eq!(program.dispatches().len(), 2);

    let blank = |size: u64| upload(&gpu, &vec![0xAB; size as usize]);
    let buffers = HashMap::from([
        (Slot::Input, upload(&gpu, bytemuck::cast_slice(&pixels))),
        (Slot::Output, blank(job.buffer_size(Slot::Output).unwrap())),
        (Slot::Indices, blank(job.buffer_size(Slot::Indices).unwrap())),
        (Slot::Scratch, blank(program.scratch_size())),
    ]);
    for dispatch in program.dispatches() {
        let source = wgpu::ShaderSource::Wgsl(dispatch.wgsl().into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&dispatch.name()),
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        let usage = wgpu::BufferUsages::UNIFORM;
        let uniform = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: dispatch.uniform(),
            usage,
        });
        let mut entries = vec![wgpu::BindGroupEntry { binding: 0, resource: uniform.as_entire_binding() }];
        entries.extend(dispatch.buffers().iter().map(|binding| {
            wgpu::BindGroupEntry {
                binding: binding.index,
                resource: buffers[&binding.slot]
                    .slice(binding.offset..binding.offset + binding.size)
                    .try_into()
                    .unwrap(),
            }
        }));
        let layout = pipeline.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        submit(&gpu, |encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            let [x, y, z] = dispatch.workgroups();
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(x, y, z);
        });
    }

    let want = reference().run_blocking(&op, input).unwrap();
    assert_eq!(download::<f32>(&gpu, &buffers[&Slot::Output]), want.values.as_slice::<f32>().unwrap());
    assert_eq!(Some(download::<u32>(&gpu, &buffers[&Slot::Indices])), want.indices);
}

#[test]
fn slots_in_one_buffer_get_writable_bindings_that_dont_overlap() {
    let job = Job::forward(&Pool::max(2), &TensorInfo::new(DType::F32, [1, 1, 16])).unwrap();
    let bindings = |output_offset| {
        let placements = [
            Placement::new(Slot::Input, 0, 1024),
            Placement::new(Slot::Output, 0, 1024).with_byte_offset(output_offset),
        ];
        let program = Program::placed(&job, &Target::default(), &placements).unwrap();
        program.dispatches()[0]
            .buffers()
            .iter()
            .map(|binding| (binding.offset, binding.size, binding.writable))
            .collect::<Vec<_>>()
    };
    assert_eq!(bindings(512), [(0, 64, true), (512, 32, true)]);
    assert_eq!(bindings(64), [(0, 96, true)]);
}

#[test]
fn a_prebuilt_programs_shaders_are_valid_and_far_shorter() {
    let mask = TensorInfo::new(DType::U8, [1, 1, 480, 640]);
    let steps =
        [Pool::new(wgpu_pooling::Reduce::Open, 5), Pool::median(5), Pool::avg(31).stride(1), Pool::argmax(3)];
    let jobs = [
        Job::chain(&steps, &mask).unwrap(),
        Job::peaks(&wgpu_pooling::Peaks::new(3, 9).subpixel(), &mask).unwrap(),
    ];
    for job in jobs {
        let built: serde_json::Value =
            serde_json::from_str(&Program::prebuild(&job, &Target::default(), None).unwrap()).unwrap();
        assert_eq!(built["wgpuPooling"], env!("CARGO_PKG_VERSION"));
        let (program, dispatches) =
            (Program::new(&job, &Target::default()).unwrap(), built["dispatches"].as_array().unwrap());
        assert_eq!(dispatches.len(), program.dispatches().len());
        for (short, whole) in dispatches.iter().zip(program.dispatches()) {
            let text = |number: &serde_json::Value| {
                built["declarations"][number.as_u64().unwrap() as usize].as_str().unwrap()
            };
            let wgsl =
                short["declarations"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join("\n");
            let module = naga::front::wgsl::parse_str(&wgsl)
                .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&wgsl)));
            naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default())
                .validate(&module)
                .unwrap();
            assert!(3 * wgsl.len() < 2 * whole.wgsl().len(), "{}", whole.name());
        }
    }
}
