"""The operators under PyTorch's compilers and tracers, and the corners in which they must be PyTorch's."""

import copy
import io

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import wgpu_pooling.torch as wt

CALLS = {
    "max": lambda it, rank, x: getattr(it, f"max_pool{rank}d")(x, 3, 2, 1),
    "argmax": lambda it, rank, x: getattr(it, f"max_pool{rank}d")(x, 2, return_indices=True)[0],
    "avg": lambda it, rank, x: getattr(it, f"avg_pool{rank}d")(x, 3, 2, 1, True, False),
    "norm": lambda it, rank, x: getattr(it, f"lp_pool{rank}d")(x, 2, 3, 1),
    "fourth": lambda it, rank, x: getattr(it, f"lp_pool{rank}d")(x, 4, 2),
    "cube": lambda it, rank, x: getattr(it, f"lp_pool{rank}d")(x.abs(), 3, 2),
    "adaptive_max": lambda it, rank, x: getattr(it, f"adaptive_max_pool{rank}d")(x, 3),
    "adaptive_avg": lambda it, rank, x: getattr(it, f"adaptive_avg_pool{rank}d")(x, 3),
    "unpool": lambda it, rank, x: getattr(it, f"max_unpool{rank}d")(x, spread(x, rank), 2),
}
every_call = pytest.mark.parametrize(("name", "rank"), [(name, rank) for name in CALLS for rank in (1, 2, 3)])


def spread(x, rank):
    return (torch.arange(x.shape[-rank:].numel()) * 2).reshape(x.shape[-rank:]).expand(x.shape).contiguous()


def noise(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def channels_last(x, rank):
    return x.movedim(-rank - 1, -1).contiguous().movedim(-1, -rank - 1)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("is_last", [False, True])
def test_opcheck(rank, is_last):
    x = noise(2, 3, *[5] * rank)
    x = (channels_last(x, rank) if is_last else x).requires_grad_()
    window, stride, ones = [3] * rank, [2] * rank, [1] * rank
    for kind, arguments in [
        ("max", (window, stride, ones, ones, True, True)),
        ("max", (window, stride, ones, ones, False, False)),
        ("avg", (window, stride, ones, True, False, None)),
        ("lp", (2.0, window, stride)),
        ("adaptive_max", (stride, True)),
        ("adaptive_avg", (window,)),
    ]:
        forward, back = (
            getattr(torch.ops.wgpu_pooling, f"{kind}_pool{rank}d{end}").default for end in ("", "_backward")
        )
        torch.library.opcheck(forward, (x, *arguments))
        values, saved = (
            forward(x, *arguments) if "max" in kind else (forward(x, *arguments), x if kind == "lp" else None)
        )
        if saved is None or saved.numel():
            torch.library.opcheck(back, (values.detach().requires_grad_(), saved, x.shape, is_last, *arguments))
    torch.library.opcheck(torch.ops.wgpu_pooling.max_unpool.default, (x, spread(x, rank), [10] * rank))


@every_call
def test_second_derivatives_are_pytorchs(name, rank):
    x = noise(1, 2, *[4] * rank)

    def hessian(it):
        return torch.autograd.functional.hessian(lambda x: CALLS[name](it, rank, x).sin().sum() + (x**2).sum(), x)

    assert_close(hessian(wt), hessian(F))


def test_the_hessian_of_a_norm():
    def loss(z):
        return wt.lp_pool1d(z[None], 2, 2).sum() + (z**2).sum()

    hessian = torch.autograd.functional.hessian
    assert_close(hessian(loss, torch.tensor([3.0, 4]))[0], torch.tensor([2.128, -0.096]))
    assert_close(hessian(loss, torch.zeros(2)), 2 * torch.eye(2))


def test_a_forward_derivative_is_refused_and_not_taken_for_zero():
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: wt.avg_pool1d(x, 2), (noise(1, 4),), (noise(1, 4),))


@every_call
def test_checkpointing_strides_and_autocast_are_pytorchs(name, rank):
    for shape in [(2, 3), (3,)]:
        x = channels_last(noise(*shape, *[6] * rank, dtype=torch.float32), rank)
        assert_close(CALLS[name](wt, rank, x), CALLS[name](F, rank, x), check_stride=True)
        ours, theirs = (checkpoint(CALLS[name], it, rank, x.requires_grad_(), use_reentrant=False) for it in (wt, F))
        assert_close(ours, theirs, check_stride=True)
        assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))
        with torch.autocast("cpu"):
            assert_close(*(CALLS[name](it, rank, x.bfloat16()) for it in (wt, F)), rtol=0.02, atol=0.02)


def test_numpys_integers_integer_means_and_empty_sizes():
    x = noise(1, 2, 6, 6)
    for window in [np.int64(2), (np.int32(2), 2), np.array([2, 2])]:
        assert_close(wt.lp_pool2d(x, 3, window), F.lp_pool2d(x, 3, 2), equal_nan=True)
        assert_close(wt.lp_pool2d(x, 2, window), F.lp_pool2d(x, 2, 2))
    assert wt.avg_pool2d(torch.tensor([[[1, 2], [2, 2]]]), 2).item() == 1
    whole = (x * 2**58).long()
    for arguments in [(2,), (3, 2, 1), (3, 2, 1, True, False), (3, 2, 1, True, True), (2, 1, 0, False, True, 7)]:
        assert_close(wt.avg_pool2d(whole, *arguments), F.avg_pool2d(whole, *arguments))
    assert_close(wt.adaptive_avg_pool2d(x, 0), F.adaptive_avg_pool2d(x, 0))
    assert_close(wt.adaptive_max_pool2d(x, (0, None), True), F.adaptive_max_pool2d(x, (0, None), True))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_call_compiles_whole_and_once_for_all_sizes(dtype):
    def calls(it, x):
        return [call(it, 2, x) for call in CALLS.values()] + [it.adaptive_avg_pool2d(x, (None, 2))]

    torch.compiler.reset()
    compiled = torch.compile(lambda x: calls(wt, x), fullgraph=True, dynamic=True)
    for number, shape in enumerate([(2, 3, 9, 11), (4, 5, 14, 10)]):
        x = noise(*shape, dtype=dtype).requires_grad_()
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            ours, theirs = compiled(x), calls(wt, x)
        tolerance = {"rtol": 0.05, "atol": 0.05} if dtype == torch.bfloat16 else {}
        assert_close(ours, theirs, **tolerance)
        assert_close(*(torch.autograd.grad(sum(it.sum() for it in each), x) for each in (ours, theirs)), **tolerance)


def test_a_swapped_resnet_is_one_graph_and_can_be_swapped_back():
    model, x = torchvision.models.resnet18().eval(), noise(2, 3, 64, 64, dtype=torch.float32)
    swapped, expected = wt.swap_pooling(copy.deepcopy(model)), model(x)
    assert_close(torch.compile(swapped, fullgraph=True, backend="aot_eager")(x), expected)
    for strict in (False, True):
        program = torch.export.export(swapped, (x,), dynamic_shapes=[{0: torch.export.Dim.AUTO}], strict=strict)
        assert "wgpu_pooling.max_pool2d" in str(program.graph)
        assert_close(program.module()(x.repeat(2, 1, 1, 1)), expected.repeat(2, 1))
    traced = torch.fx.symbolic_trace(swapped)
    assert wt.max_pool2d in [node.target for node in traced.graph.nodes]
    assert_close(traced(x), expected)

    assert type(wt.restore_pooling(swapped).maxpool) is nn.MaxPool2d
    file = io.BytesIO()
    torch.onnx.export(swapped, (x,), file, input_names=["x"], dynamo=False)
    (logits,) = onnxruntime.InferenceSession(file.getvalue()).run(None, {"x": x.numpy()})
    assert_close(torch.from_numpy(logits), expected, rtol=1e-3, atol=1e-4)
