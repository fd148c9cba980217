"""PyTorch, on the CPU or on CUDA."""

import statistics
from collections.abc import Callable
from typing import Any

import torch
from case import Case, Result, median_ms

Way = Callable[[], Any]

# As many as `wgpu-pooling bench` records into one submission.
CUDA_RUNS = 16


def ways(case: Case, device: str) -> list[Way]:
    """Each way that PyTorch has of doing the workload."""
    work, tensor = case.work, torch.from_numpy(case.input).to(device, copy=True)
    if case.layout == "nhwc":
        tensor = tensor.movedim(-1, 1)
    axes = list(range(2, tensor.dim()))

    def pool(name: str, *args: object, **options: object) -> Way:
        function = getattr(torch.nn.functional, f"{name}_pool{case.rank}d")
        return lambda: function(tensor, *args, **options)

    sliding = [work.get(key) for key in ("window", "stride", "pad")]
    bins = work.get("output", [1] * case.rank)
    even_bins = [size // count for size, count in zip(work["shape"][2:], bins, strict=True)]
    with_indices = pool("max", *sliding, return_indices=True)
    by_op: dict[str, list[Way]] = {
        "max": [pool("max", *sliding)],
        "argmax": [lambda: with_indices()[0]],
        "avg": [pool("avg", *sliding)],
        "adaptive_avg": [pool("adaptive_avg", bins), pool("avg", even_bins)],
        "global_avg": [pool("adaptive_avg", 1), lambda: tensor.mean(axes, keepdim=True)],
        "global_max": [lambda: tensor.amax(axes, keepdim=True)],
    }
    return by_op[work["op"]]


def result(case: Case, ms: float, pooled: Any) -> Result:
    return Result(ms, (pooled.movedim(1, -1) if case.layout == "nhwc" else pooled).cpu().numpy())


def cpu(case: Case) -> list[Result]:
    torch.set_num_threads(case.threads)
    return [result(case, median_ms(way), way()) for way in ways(case, "cpu")]


def cuda_ms(way: Way) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    # This run keeps the GPU busy while the first timed one is launched.
    way()
    start.record()
    for _ in range(CUDA_RUNS):
        way()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / CUDA_RUNS


def cuda(case: Case) -> list[Result]:
    def median(way: Way) -> float:
        first = cuda_ms(way)
        return first if first > 5 else statistics.median(cuda_ms(way) for _ in range(5))

    return [result(case, median(way), way()) for way in ways(case, "cuda")]
