"""Times whole models with this library's pooling, over their times with PyTorch's own.

It needs a release build of the package, PyTorch and torchvision.
"""

import copy
from functools import partial
from typing import Any

import torch
import torchvision
from timing import medians_of

import wgpu_pooling as wp
import wgpu_pooling.torch as wt

MODELS = ["resnet18", "googlenet", "densenet121", "squeezenet1_1", "vgg11"]


def infer(model: Any, batch: Any) -> None:
    with torch.inference_mode():
        model(batch)


def train(model: Any, batch: Any) -> None:
    model(batch).sum().backward()


def main() -> None:
    print(f"{wp.device_name()}; PyTorch {torch.__version__} on {torch.get_num_threads()} threads")
    print("| model | forward | forward, channels last | with backward | with backward, channels last |")
    for name in MODELS:
        ratios = []
        for step in (infer, train):
            for memory in (torch.contiguous_format, torch.channels_last):
                theirs = torchvision.models.get_model(name).eval().to(memory_format=memory)
                ours, batch = (
                    wt.swap_pooling(copy.deepcopy(theirs)),
                    torch.randn(4, 3, 224, 224).to(memory_format=memory),
                )
                swapped, own = medians_of([partial(step, model, batch) for model in (ours, theirs)], 6)
                ratios.append(f"{swapped / own:.2f}")
        print(f"| {name} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
