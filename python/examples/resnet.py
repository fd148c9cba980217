"""Classifies the sample photo with a pretrained ResNet-18, before and after its pooling is swapped.

It needs `pip install timm`, which fetches the weights from Hugging Face.
"""

from pathlib import Path

import timm
import torch
from PIL import Image
from timm.data.config import resolve_data_config
from timm.data.transforms_factory import create_transform

from wgpu_pooling.torch import swap_pooling

PHOTO = Path(__file__).parents[2] / "assets/chelsea.png"


@torch.no_grad()
def logits() -> tuple[torch.Tensor, torch.Tensor]:
    """The logits with PyTorch's pooling, and with ours."""
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = create_transform(**resolve_data_config(model=model))
    photo = prepare(Image.open(PHOTO).convert("RGB"))[None]
    return model(photo), swap_pooling(model)(photo)


if __name__ == "__main__":
    theirs, ours = logits()
    print(f"ImageNet class {theirs.argmax()} with PyTorch's pooling, and {ours.argmax()} with ours")
    print(f"the logits differ by at most {(ours - theirs).abs().max():.1e}")
