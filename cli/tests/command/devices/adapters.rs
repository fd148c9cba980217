//! A GPU that is too old for compute shaders, and one that passes for real.

use wgpu_pooling::{Backend, GpuPooler, Job, Pool, Pooler, TensorView, wgpu};

use super::machine::Machine;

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

#[test]
fn a_pooler_that_chose_a_real_gpu_runs_what_it_lacks_on_the_cpu() {
    let real =
        [("WGPU_BACKEND", "gl"), ("LIBGL_ALWAYS_SOFTWARE", "1"), ("force_gl_renderer", "AMD Radeon RX 6800")];
    Machine::inside(&real, || {
        let pooler = Pooler::new_blocking().unwrap();
        assert_eq!(pooler.backend(), Backend::Gpu);
        let long = TensorView::new(&[i64::MAX - 1, i64::MAX], [1, 1, 2]).unwrap();
        let pooled = pooler.run_blocking(&Pool::max(2), &long).unwrap();
        assert_eq!(pooled.values.as_slice::<i64>().unwrap(), [i64::MAX]);

        let wide = TensorView::new(&[7_u8; 2000], [1, 1, 2000]).unwrap();
        assert_eq!(pooler.run_blocking(&Pool::median(2000), &wide).unwrap().values.as_bytes(), [7]);
        let large = wgpu_pooling::TensorInfo::new(wgpu_pooling::DType::F32, [1, 1, 1_000_000]);
        let kernels = |taps| {
            pooler.kernels(&Job::forward(&Pool::median(taps).stride(1).dilation(2), &large).unwrap()).unwrap()
        };
        assert!(kernels(2000)[0].starts_with("gather") && kernels(1000)[0].starts_with("general"));
    });
}
