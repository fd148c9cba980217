"""ONNX models of a workload. Timing one pooling and five, and taking the difference, leaves the upload out."""

from typing import Any

from case import Case
from onnx import TensorProto, helper

COUNTS = (1, 5)
# ONNX Runtime's own operators for channels last.
DOMAINS = {"nchw": "", "nhwc": "com.ms.internal.nhwc"}


def operator(case: Case) -> tuple[str, dict[str, Any]] | None:
    work = case.work
    if work["op"] == "argmax":
        return None
    name = "MaxPool" if work["op"].endswith("max") else "AveragePool"
    if work["op"].startswith("global"):
        return f"Global{name}", {}
    if "output" in work:
        bins = [size // count for size, count in zip(work["shape"][2:], work["output"], strict=True)]
        return name, {"kernel_shape": bins, "strides": bins}
    divisor = {"count_include_pad": 1} if name == "AveragePool" else {}
    return name, {"kernel_shape": work["window"], "strides": work["stride"], "pads": 2 * work["pad"], **divisor}


def model(case: Case, count: int, whole: bool) -> bytes:
    """Pools `x` `count` times. Unless the outputs are `whole`, each is cut down to one element."""
    name, attributes = operator(case) or ("", {})
    rank = case.input.ndim
    bounds = [helper.make_tensor(key, TensorProto.INT64, [rank], [at] * rank) for at, key in enumerate(["from", "to"])]
    nodes = [helper.make_node(name, ["x"], [f"y{n}"], domain=DOMAINS[case.layout], **attributes) for n in range(count)]
    if not whole:
        nodes += [helper.make_node("Slice", [f"y{n}", "from", "to"], [f"z{n}"]) for n in range(count)]

    def described(name: str, shape: Any) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    pooled = [described(f"y{n}", case.output.shape) for n in range(count)]
    outputs = pooled if whole else [described(f"z{n}", [1] * rank) for n in range(count)]
    inputs = [described("x", case.input.shape)]
    graph = helper.make_graph(nodes, "pool", inputs, outputs, [] if whole else bounds, value_info=pooled)
    opsets = [helper.make_opsetid(domain, 11) for domain in DOMAINS.values()]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def one_pooling(times: list[float]) -> float:
    return (times[1] - times[0]) / (COUNTS[1] - COUNTS[0])
