"""The manual's Python runs as it stands. The blocks that import PyTorch are run by its tests."""

import pytest
from helpers import python_blocks


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [block for block in python_blocks(page) if "import torch" not in block]
    assert blocks
    for block in blocks:
        exec(block, {})  # noqa: S102
