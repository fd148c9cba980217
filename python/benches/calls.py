"""Times a small call, and large ones beside the same call in Rust. It needs a release build of the package."""

import json
import subprocess
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import wgpu_pooling as wp

ROUNDS = 5
LARGE: list[tuple[tuple[int, ...], dict[str, Any]]] = [
    ((8, 64, 112, 112), {"reduce": "max", "window": 3, "stride": 2, "padding": 1}),
    ((1, 1, 256, 256, 256), {"reduce": "avg", "window": 2}),
    ((1, 1, 2160, 3840), {"reduce": "avg", "window": 5, "stride": 1, "padding": "same"}),
]


def in_rust(shape: tuple[int, ...], descriptor: dict[str, Any]) -> float:
    command = ["cargo", "run", "--quiet", "--release", "--example", "rust_call", json.dumps(descriptor)]
    return float(subprocess.check_output([*command, *map(str, shape)], cwd=Path(__file__).parents[1]))


def main() -> None:
    small = partial(wp.pool, np.ones((8, 8), np.float32), "max", 2)
    print(f"{wp.device_name()}\n(8, 8): {min(timeit.repeat(small, number=1000, repeat=20)) * 1e3:.1f} microseconds")
    for shape, descriptor in LARGE:
        array = (np.arange(np.prod(shape)) % 251).astype(np.float32).reshape(shape[2:] if shape[0] == 1 else shape)
        call = partial(wp.pool, array, axes=tuple(range(2 - len(shape), 0)), **descriptor)
        rounds = [(min(timeit.repeat(call, number=1, repeat=40)), in_rust(shape, descriptor)) for _ in range(ROUNDS)]
        python, rust = np.min(rounds, axis=0) * 1e3
        print(f"{array.shape}: {python:.2f} ms, and {rust:.2f} in Rust, which is {python / rust:.2f} times")


if __name__ == "__main__":
    main()
