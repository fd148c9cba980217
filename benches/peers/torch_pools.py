"""The workloads in PyTorch.

`wgpu-pooling trial` embeds this file and runs it with the name of a device, so it imports nothing from this folder. It
then reads one request a line, and answers each with one line of JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Tensor = Any
Way = Callable[[Tensor], Tensor]

TYPES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "u8": "uint8",
    "i8": "int8",
    "u16": "uint16",
    "i16": "int16",
}
# As in `wgpu-pooling bench`: this many runs are launched together, or fewer if they would take longer than this.
MOST_RUNS = 256
LONGEST_LAUNCH = 0.004
# No more samples are taken of one way after this many seconds.
PATIENCE = 0.1


def ways(work: dict[str, Any]) -> list[Way]:
    """Each way that PyTorch has of doing the workload, on a tensor whose channels come first in its shape."""
    import torch

    sizes = work["shape"][2:]
    axes = list(range(2, 2 + len(sizes)))

    def pool(name: str, *args: object, **options: object) -> Way:
        function = getattr(torch.nn.functional, f"{name}_pool{len(sizes)}d")
        return lambda tensor: function(tensor, *args, **options)

    sliding = [work.get("window"), work.get("stride"), work.get("pad") or 0]
    dilation = work.get("dilation") or 1
    bins = work.get("output") or [1] * len(sizes)
    even_bins = [size // count for size, count in zip(sizes, bins, strict=True)]
    bins_are_even = all(size % count == 0 for size, count in zip(sizes, bins, strict=True))
    highest, with_indices = pool("max", *sliding, dilation), pool("max", *sliding, dilation, return_indices=True)

    def flipped(tensor: Tensor) -> Tensor:
        return -tensor if tensor.is_floating_point() else ~tensor

    by_op: dict[str, list[Way]] = {
        "max": [highest],
        "min": [lambda tensor: flipped(highest(flipped(tensor)))],
        "argmax": [lambda tensor: with_indices(tensor)[0]],
        "avg": [pool("avg", *sliding, count_include_pad=work.get("count_include_pad", False))],
        "adaptive_avg": [pool("adaptive_avg", bins), *([pool("avg", even_bins)] if bins_are_even else [])],
        "adaptive_max": [pool("adaptive_max", bins)],
        "global_avg": [pool("adaptive_avg", 1), lambda tensor: tensor.mean(axes, keepdim=True)],
        "global_max": [lambda tensor: tensor.amax(axes, keepdim=True)],
        "global_min": [lambda tensor: tensor.amin(axes, keepdim=True)],
    }
    if work["op"] not in by_op or work.get("call", "pool") != "pool":
        raise ValueError(f"there is no PyTorch form of {work['op']} with the call {work.get('call', 'pool')}")
    return by_op[work["op"]]


def converting(way: Way, averages: bool) -> Way:
    """The same on a type that PyTorch has no kernel for, through the narrowest float type that is exact enough."""
    import torch

    def run(tensor: Tensor) -> Tensor:
        exact_in_half = tensor.element_size() == 1 and not averages
        pooled = way(tensor.to(torch.float16 if exact_in_half else torch.float32))
        rounds = averages and not tensor.is_floating_point()
        return (pooled.round_() if rounds else pooled).to(tensor.dtype)

    return run


def device_ms(way: Way, tensor: Tensor) -> float:
    """The median time of a run, from launch to completion."""
    import torch

    synchronize = getattr(torch, tensor.device.type).synchronize
    samples: list[float] = []
    runs = 1
    synchronize()
    began = time.perf_counter()
    while not samples or (len(samples) < 7 and time.perf_counter() - began < PATIENCE):
        start = time.perf_counter()
        for _ in range(runs):
            way(tensor)
        synchronize()
        samples.append((time.perf_counter() - start) / runs)
        runs = max(1, min(MOST_RUNS, int(LONGEST_LAUNCH / samples[-1])))
    return 1e3 * statistics.median(samples[1:] or samples)


def agrees(got: Tensor, want: Tensor, averages: bool) -> bool:
    """Whether PyTorch did the same operation. Its sums are less exact than ours, and it rounds halves to even."""
    import torch

    relative = 1e-2 if averages and want.is_floating_point() else 0.0
    absolute = 1.0 if averages and not want.is_floating_point() else 0.0
    return got.numel() == want.numel() and bool(torch.allclose(got.float().flatten(), want.float(), relative, absolute))


def time_row(request: dict[str, Any], device: str) -> dict[str, Any]:
    """The time of the fastest way that gives the right answer."""
    import torch

    work, saved, last = request["work"], request["saved"], request["layout"] == "nhwc"
    dtype = getattr(torch, TYPES[request["dtype"]])
    batch, channels, *sizes = work["shape"]
    averages = work["op"].endswith("avg")

    def load(name: str, repeats: int) -> Tensor:
        raw = torch.frombuffer(bytearray(Path(saved[name]).read_bytes()), dtype=torch.uint8)
        return raw.to(device).repeat(repeats).view(dtype)

    want, flat = load("output", 1), load("input", saved["repeats"])
    tensor = flat.view(-1, *sizes, channels).movedim(-1, 1) if last else flat.view(-1, channels, *sizes)
    times: list[tuple[float, bool]] = []
    reason = "its result differs from ours"
    for plain in ways(work):
        for way, converts in ((plain, False), (converting(plain, averages), True)):
            try:
                got = way(tensor)[:batch]
            except (RuntimeError, TypeError) as error:
                reason = str(error).splitlines()[0]
                continue
            if agrees(got.movedim(1, -1) if last else got, want, averages):
                times.append((device_ms(way, tensor), converts))
                break
            reason = "its result differs from ours"
    if not times:
        raise RuntimeError(reason)
    ms, converts = min(times)
    return {"ms": ms, "converts": converts}


def answer(kind: str, value: object) -> None:
    print(json.dumps({kind: value}), flush=True)


def serve(device: str) -> None:
    try:
        import torch
    except ImportError as error:
        return answer("failed", f"{sys.executable} can't import it ({error})")
    try:
        is_cuda = torch.zeros(1, device=device).is_cuda
    except (AssertionError, RuntimeError) as error:
        return answer("failed", f"PyTorch {torch.__version__} can't use {device} ({str(error).splitlines()[0]})")
    name = f"CUDA, {torch.cuda.get_device_name(device)}" if is_cuda else device
    answer("opened", f"PyTorch {torch.__version__} on {name}")
    for line in sys.stdin:
        try:
            timed = time_row(json.loads(line), device)
        except (OSError, RuntimeError, ValueError) as error:
            answer("failed", str(error).splitlines()[0])
            continue
        finally:
            # The next row's kernels need the memory.
            if is_cuda:
                torch.cuda.empty_cache()
        answer("timed", timed)
    return None


if __name__ == "__main__":
    serve(sys.argv[1])
