"""PyTorch, on the CPU or on CUDA."""

from dataclasses import replace
from functools import partial

import torch
from case import Case, Result, median_ms
from torch_pools import Tensor, device_ms, ways


def tensor_of(case: Case, device: str) -> Tensor:
    tensor = torch.from_numpy(case.input).to(device, copy=True)
    return tensor.movedim(-1, 1) if case.layout == "nhwc" else tensor


def result(case: Case, ms: float, pooled: Tensor) -> Result:
    return Result(ms, (pooled.movedim(1, -1) if case.layout == "nhwc" else pooled).cpu().numpy())


def cpu(case: Case) -> list[Result]:
    torch.set_num_threads(case.threads)
    tensor = tensor_of(case, "cpu")
    if case.gradient is None:
        return [result(case, median_ms(partial(way, tensor)), way(tensor)) for way in ways(case.work)]
    gradient = tensor_of(replace(case, input=case.gradient), "cpu")
    outputs = [way(tensor.requires_grad_()) for way in ways({**case.work, "call": "pool"})]

    def back(output: Tensor) -> Tensor:
        # The gradient of a mean is only a broadcast view until something writes it out.
        found = torch.autograd.grad(output, tensor, gradient, retain_graph=True)[0]
        return torch.empty_like(tensor).copy_(found) if 0 in found.stride() else found

    return [result(case, median_ms(partial(back, output)), back(output)) for output in outputs]


def cuda(case: Case) -> list[Result]:
    tensor = tensor_of(case, "cuda")
    # The first run of each way loads its kernel, so it comes before the timing.
    runs = [(way, way(tensor)) for way in ways(case.work)]
    return [result(case, device_ms(way, tensor), pooled) for way, pooled in runs]
