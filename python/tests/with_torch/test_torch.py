"""`wgpu_pooling.torch` beside PyTorch's own functions and modules."""

import copy
import inspect
import pickle
import runpy

import pytest
import torch
import torch.nn.functional as F
from helpers import ROOT, python_blocks
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

import wgpu_pooling.torch as wt

FORMATS = {4: torch.channels_last, 5: torch.channels_last_3d}


@st.composite
def calls(draw):
    """A function's name, an input and the other arguments."""
    rank, kind = draw(st.integers(1, 3)), draw(st.sampled_from(["max", "avg", "lp", "adaptive_max", "adaptive_avg"]))

    def each(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(rank))

    shape = draw(st.sampled_from([(2,), (1, 1), (2, 3)])) + each(5, 8)
    input = torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(draw(st.integers(0, 99))))
    if len(shape) == rank + 2 and rank > 1 and draw(st.booleans()):
        input = input.contiguous(memory_format=FORMATS[len(shape)])
    window = each(1, 3)
    sliding = {"kernel_size": window, "stride": draw(st.sampled_from([None, 1, each(1, 3)]))}
    sliding["ceil_mode"] = draw(st.booleans())
    padding = tuple(draw(st.integers(0, taps // 2)) for taps in window)
    if kind == "max":
        arguments = sliding | {"padding": padding, "dilation": each(1, 2), "return_indices": draw(st.booleans())}
    elif kind == "avg":
        arguments = sliding | {"padding": padding, "count_include_pad": draw(st.booleans())}
        arguments |= {"divisor_override": draw(st.sampled_from([None, 5]))} if rank > 1 else {}
    elif kind == "lp":
        arguments = sliding | {"norm_type": draw(st.sampled_from([0.5, 1, 2, 2.5, 3, 4, float("inf")]))}
        arguments["kernel_size"] = window[0] if rank == 1 else window
        input = input if arguments["norm_type"] in (1, 2, 4, float("inf")) else input.abs()
    else:
        arguments = {"output_size": each(1, 9)} | ({"return_indices": draw(st.booleans())} if "max" in kind else {})
    return f"{kind}_pool{rank}d", input, arguments


def values_of(result):
    return result[0] if isinstance(result, tuple) else result


def with_gradient(function, input, *others, **arguments):
    input = input.detach().requires_grad_()
    result = function(input, *others, **arguments)
    values = values_of(result)
    weights = torch.arange(values.numel(), dtype=values.dtype).reshape(values.shape).cos()
    return result, torch.autograd.grad(values, input, weights)


@settings(max_examples=600)
@given(calls())
def test_values_indices_and_gradients_are_pytorchs(call):
    name, input, arguments = call
    assert_close(
        with_gradient(getattr(wt, name), input, **arguments), with_gradient(getattr(F, name), input, **arguments)
    )
    assert_close(getattr(wt, name)(input.float(), **arguments), getattr(F, name)(input.float(), **arguments))


@settings(max_examples=60)
@given(calls())
def test_gradcheck(call):
    name, input, arguments = call
    input = (input + input.sign() / 10).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: values_of(getattr(wt, name)(x, **arguments)), input, fast_mode=True)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("leading", [(2,), (2, 3)])
def test_unpooling_is_pytorchs(rank, leading):
    input = torch.randn(leading + (7,) * rank, dtype=torch.float64)
    if len(leading) == 2 and rank > 1:
        input = input.contiguous(memory_format=FORMATS[rank + 2])
    values, indices = getattr(F, f"max_pool{rank}d")(input, 2, return_indices=True)
    ours, theirs = getattr(wt, f"max_unpool{rank}d"), getattr(F, f"max_unpool{rank}d")
    # Flipped indices point outside their own windows.
    for places in [indices, indices.flip(-1)]:
        arguments = {"kernel_size": 2, "output_size": (7,) * rank}
        assert_close(
            with_gradient(ours, values, places, **arguments), with_gradient(theirs, values, places, **arguments)
        )
    assert_close(ours(values, indices % 6, 2).shape, theirs(values, indices % 6, 2).shape)
    assert torch.autograd.gradcheck(
        lambda x: ours(x, indices, 2, output_size=input.shape[-rank:]), values.requires_grad_()
    )
    with pytest.raises(ValueError, match="outside a plane"):
        ours(values, indices + 1000, 2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_types_and_memory_formats_are_kept(dtype):
    input = torch.randn(2, 5, 8, 8).to(dtype, memory_format=torch.channels_last)
    ours = with_gradient(wt.max_pool2d, input, 2, return_indices=True)
    assert_close(ours, with_gradient(F.max_pool2d, input, 2, return_indices=True), check_stride=True)


@pytest.mark.parametrize("shape", [(3, 6, 6), (2, 3, 6, 6)])
def test_a_result_may_be_changed_in_place_and_summed(shape):
    for dtype in [torch.float32, torch.bfloat16]:
        input = torch.randn(shape, dtype=dtype, requires_grad=True)
        gradients = (torch.autograd.grad(module.max_pool2d(input, 2).relu_().sum(), input) for module in (wt, F))
        assert_close(*gradients)


def test_a_window_of_zeros_passes_no_gradient_on():
    for power in [2, 3]:
        zeros = torch.zeros(1, 1, 4)
        assert_close(with_gradient(wt.lp_pool1d, zeros, power, 2), with_gradient(F.lp_pool1d, zeros, power, 2))


def test_swapping_keeps_a_models_results_hooks_and_pickling():
    for rank in (1, 2, 3):
        settings = {"Max": (3, 1, 1), "Avg": (3, 1, 1), "LP": (2, 2, 1), "AdaptiveMax": (5,), "AdaptiveAvg": (3,)}
        layers = [getattr(nn, f"{kind}Pool{rank}d")(*arguments) for kind, arguments in settings.items()]
        model, input, seen = nn.Sequential(nn.Sequential(*layers), nn.ReLU()), torch.randn((2, 3) + (9,) * rank), []
        swapped = wt.swap_pooling(copy.deepcopy(model))
        assert all(type(layer).__module__.startswith("wgpu_pooling") for layer in swapped[0])
        assert_close(with_gradient(pickle.loads(pickle.dumps(swapped)), input), with_gradient(model, input))

        unpool = getattr(nn, f"MaxUnpool{rank}d")(3)
        pooled = getattr(wt, f"MaxPool{rank}d")(3, return_indices=True)(input)
        expected = unpool(*pooled)
        unpool.register_forward_hook(lambda *_, seen=seen: seen.append(1))
        assert_close(wt.swap_pooling(unpool)(*pooled), expected)
        assert seen == [1] and isinstance(unpool, getattr(wt, f"MaxUnpool{rank}d"))


def test_the_arguments_have_pytorchs_names():
    for name in ["lp_pool2d", "max_unpool3d", "adaptive_avg_pool2d"]:
        assert list(inspect.signature(getattr(wt, name)).parameters) == list(
            inspect.signature(getattr(F, name)).parameters
        )


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="invalid kernel_size: window 9 is larger than the height 4"):
        wt.max_pool2d(torch.zeros(1, 4, 4), 9)
    with pytest.raises(ValueError, match="needs 3 or 4 axes"):
        wt.avg_pool2d(torch.zeros(4, 4), 2)
    assert wt.avg_pool2d(torch.zeros(1, 4, 4, device="meta"), 2).shape == (1, 2, 2)


def test_the_manuals_code_runs():
    blocks = [block for block in python_blocks("docs/python.md") if "import torch" in block]
    assert blocks
    for block in blocks:
        exec(block, {})  # noqa: S102


def test_the_resnet_example_gives_the_same_logits():
    theirs, ours = runpy.run_path(str(ROOT / "python/examples/resnet.py"))["logits"]()
    assert_close(ours, theirs)
    assert 281 <= ours.argmax() <= 285, "ImageNet's cats"
