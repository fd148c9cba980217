"""ONNX Runtime's WebGPU provider."""

from functools import partial
from typing import Any

import onnx_graphs
import onnxruntime
from case import Case, Result, median_ms


def session(case: Case, count: int, whole: bool) -> Any:
    options = onnxruntime.SessionOptions()
    # Otherwise it merges the equal poolings, or quietly runs them on the CPU.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    options.log_severity_level = 3
    provider = ("WebGpuExecutionProvider", {"preferredLayout": case.layout.upper()})
    return onnxruntime.InferenceSession(onnx_graphs.model(case, count, whole), options, providers=[provider])


def run(case: Case) -> list[Result]:
    if onnx_graphs.operator(case) is None:
        return []
    feed = {"x": case.input}
    times = [median_ms(partial(session(case, count, False).run, None, feed)) for count in onnx_graphs.COUNTS]
    return [Result(onnx_graphs.one_pooling(times), session(case, 1, True).run(None, feed)[0])]
