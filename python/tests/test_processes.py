"""Back ends, threads and forks. What depends on a process's state runs in a new one."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import noise
from numpy.testing import assert_array_equal

import wgpu_pooling as wp


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_gpu_gives_what_the_cpu_does():
    volume = noise((5, 20, 30), "u1")
    for array in [volume, volume.T, volume[:, ::-1]]:
        calls = (wp.pool(array, "max", 3, axes=(0, 2), indices="plane", backend=name) for name in ["gpu", "cpu"])
        assert_array_equal(*calls)
    assert_array_equal(wp.peaks(volume, 3, limit=5, backend="gpu"), wp.peaks(volume, 3, limit=5))
    with pytest.raises(TypeError, match="f64"):
        wp.pool(volume.astype("f8"), "max", 2, backend="gpu")
    assert wp.device_name().startswith("CPU") and not wp.device_name("gpu").startswith("CPU")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_importing_and_pooling_load_no_driver_and_no_optional_package():
    code = """
import sys, wgpu_pooling as wp
wp.pool([1, 2], "max", 2)
print("vulkan" in open("/proc/self/maps").read(), {"torch", "dask", "zarr"} & sys.modules.keys())
"""
    assert run(code).strip() == "False set()"


@pytest.mark.skipif(sys.platform != "linux", reason="it asks Linux's loader")
def test_a_gpu_leaves_no_llvm_in_the_way_of_tritons_own():
    code = """
import ctypes, wgpu_pooling as wp
wp.device_name("gpu")
print(hasattr(ctypes.CDLL(None), "LLVMContextCreate"))
"""
    assert run(code).strip() == "False"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_worker_pools_after_its_parent_has():
    code = """
import multiprocessing, numpy as np, wgpu_pooling as wp
def total(backend):
    try:
        return float(wp.pool(np.ones((2000, 2000), "f4"), "sum", 2, backend=backend).sum())
    except RuntimeError as error:
        return str(error)
print(total(None), total("gpu"))
with multiprocessing.get_context("fork").Pool(2) as workers:
    print(*workers.map(total, [None, "cpu", "gpu"]))
"""
    assert run(code).startswith("4000000.0 4000000.0\n4000000.0 4000000.0 the device failed: a forked process")


def test_other_threads_run_during_a_call():
    array, out = noise((700, 700), "f4") + 1, np.zeros((700, 700), "f4")
    options = {"stride": 1, "padding": "same", "out": out, "backend": "reference"}
    worker = threading.Thread(target=wp.pool, args=(array, "median", 7), kwargs=options)
    # With so long an interval, this thread goes on only when the worker lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker.start()
        is_unfinished = out[-1, -1] == 0
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert is_unfinished and out.all()


@pytest.mark.skipif(sys.platform == "win32", reason="a signal can't be sent to one process there")
def test_ctrl_c_stops_a_call_that_would_take_hours():
    script = """
import os, signal, threading
import numpy as np, wgpu_pooling as wp
picture = np.random.default_rng(0).random((3000, 3000))
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    wp.filter(picture, "median", 301, dilation=2, backend="cpu")
except KeyboardInterrupt:
    print(wp.pool(np.arange(4), "max", 2))
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True)
    assert ran.stdout == "[1 3]\n"
