//! A GPU that is too old for compute shaders.

use wgpu_pooling::{Backend, GpuPooler, Job, Pool, Pooler, TensorView, wgpu};

use crate::machine::Machine;

const OLD_GPU: &str = "Intel(R) HD Graphics 3000";

/// These make Mesa's software GL driver pass for that GPU.
fn with_the_old_gpu(backends: &str) -> [(&str, &str); 6] {
    [
        ("WGPU_BACKEND", backends),
        ("LIBGL_ALWAYS_SOFTWARE", "1"),
        ("force_gl_renderer", OLD_GPU),
        ("MESA_GL_VERSION_OVERRIDE", "4.1"),
        ("MESA_GLES_VERSION_OVERRIDE", "3.0"),
        ("MESA_EXTENSION_OVERRIDE", "-GL_ARB_compute_shader"),
    ]
}

#[test]
fn it_is_listed_as_having_none_and_the_default_is_the_cpu() {
    let ran = Machine::new(&with_the_old_gpu("gl")).command("devices");
    let listed =
        |line: &str| line.starts_with(&format!("  {OLD_GPU}")) && line.ends_with("no compute shaders");
    assert!(ran.out.lines().any(listed), "Mesa's EGL and GL drivers must be installed: {ran:?}");
    assert!(
        ran.out.contains("* CPU") && ran.out.contains("because no GPU adapter has compute shaders"),
        "{ran:?}"
    );
}

#[test]
fn another_adapter_is_chosen_even_if_it_is_a_software_driver() {
    let machine = Machine::new(&with_the_old_gpu("gl,vulkan"));
    assert!(machine.command("devices").out.contains(OLD_GPU));
    machine.write_cases(&[("max", [5, 3])]);
    for flag in ["--backend gpu", "--downlevel"] {
        let ran = machine.command(&format!("check cases.jsonl {flag}"));
        assert!(ran.out == "1 passed, 0 failed\n" && ran.err.contains("software driver"), "{ran:?}");
    }
}

#[test]
fn demanding_it_or_bringing_its_device_gives_an_error_that_names_the_cause() {
    Machine::inside(&with_the_old_gpu("gl"), || {
        let error = Pooler::with_backend_blocking(Backend::Gpu).unwrap_err();
        assert!(error.code() == "noAdapter" && error.to_string().contains("no compute shaders"), "{error}");

        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let gpu = GpuPooler::with_device(&device, &queue);
        let (op, input) = (Pool::max(2), TensorView::new(&[1.0_f32, 5.0, 3.0, 2.0], [1, 1, 4]).unwrap());
        let prepared = gpu.prepare(&Job::forward(&op, input.info()).unwrap());
        for error in [prepared.unwrap_err(), Pooler::from(gpu).run_blocking(&op, input).unwrap_err()] {
            assert!(error.code() == "device" && error.to_string().contains("no compute shaders"), "{error}");
        }
    });
}
