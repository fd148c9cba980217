//! A device that the driver reports as lost, which takes another path through wgpu than `destroy`.

use std::fs;

use serde_json::json;
use wgpu_pooling::{Backend, Pool, Pooler, TensorView};

use super::machine::Machine;

fn pool(pooler: &Pooler, blocking: bool) -> wgpu_pooling::Result<Vec<f32>> {
    let (op, input) = (Pool::max(2), TensorView::new(&[1.0_f32, 5.0, 3.0, 2.0], [1, 1, 4])?);
    let output =
        if blocking { pooler.run_blocking(&op, input) } else { pollster::block_on(pooler.run(&op, input)) };
    output?.values.into_vec()
}

/// The second call loses the device.
fn the_second_call_and_all_later_ones_fail(variable: &str, blocking: bool) {
    Machine::inside(&[(variable, "2")], || {
        let pooler = Pooler::with_backend_blocking(Backend::Gpu).unwrap();
        assert_eq!(pool(&pooler, blocking).unwrap(), [5.0, 3.0]);
        for _ in 0..2 {
            assert_eq!(pool(&pooler, blocking).unwrap_err().code(), "device");
        }
        assert_eq!(pooler.gpu().unwrap().wait_blocking().unwrap_err().code(), "device");
    });
}

#[test]
fn a_loss_while_a_blocking_call_waits_is_the_device_error() {
    the_second_call_and_all_later_ones_fail("SHIM_LOSE_IN_WAIT", true);
}

#[test]
fn a_loss_while_an_async_call_waits_is_the_device_error() {
    the_second_call_and_all_later_ones_fail("SHIM_LOSE_IN_WAIT", false);
}

#[test]
fn a_loss_in_a_submission_is_the_device_error() {
    the_second_call_and_all_later_ones_fail("SHIM_LOSE_IN_SUBMIT", true);
}

#[test]
fn a_panic_in_the_callers_own_callback_is_not_taken_for_a_loss() {
    Machine::inside(&[], || {
        let gpu = wgpu_pooling::GpuPooler::new_blocking().unwrap();
        gpu.queue().on_submitted_work_done(|| panic!("the caller's own"));
        let panic =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| gpu.wait_blocking())).unwrap_err();
        assert_eq!(panic.downcast_ref::<&str>(), Some(&"the caller's own"));
    });
}

#[test]
fn the_command_reports_a_loss_and_exits_with_1() {
    let photo = concat!(env!("CARGO_MANIFEST_DIR"), "/../assets/chelsea.png");
    let workloads = json!([{ "op": "max", "shape": [1, 1, 8], "window": [2] }]);
    // The benchmark's first submission checks its result, and its third is one that is timed.
    let lines = [
        ("image photo.png out.png --max 2", "1"),
        ("check cases.jsonl", "1"),
        ("bench --workloads work.json --time 0", "3"),
    ];
    for variable in ["SHIM_LOSE_IN_WAIT", "SHIM_LOSE_IN_SUBMIT"] {
        for (line, submission) in lines {
            let machine = Machine::new(&[(variable, submission)]);
            machine.write_cases(&[("max", [5, 3])]);
            fs::write(machine.path("work.json"), workloads.to_string()).unwrap();
            fs::copy(photo, machine.path("photo.png")).unwrap();
            let ran = machine.command(&format!("{line} --backend gpu"));
            let said = format!("{}{}", ran.out, ran.err);
            assert!(ran.code == Some(1) && said.contains("the device failed"), "{variable} {line}: {ran:?}");
            assert!(
                !said.contains("panicked") && !machine.path("out.png").exists(),
                "{variable} {line}: {ran:?}"
            );
        }
    }
}
