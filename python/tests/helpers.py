"""Arrays for the tests, and the code in the manual."""

import re
from pathlib import Path

import dask.array as da
import numpy as np
from hypothesis import strategies as st

ROOT = Path(__file__).parents[2]
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def noise(shape, dtype="f4", seed=0, high=100):
    return np.random.default_rng(seed).integers(0, high, shape).astype(dtype)


@st.composite
def arrays_and_axes(draw, types=TYPES, ranks=(1, 6), high=100):
    """An array in any memory order, which may be sliced or reversed along each axis, and some of its axes."""
    rank = draw(st.integers(*ranks))
    shape = draw(st.lists(st.integers(1, [0, 30, 12, 8, 5, 4, 3][rank]), min_size=rank, max_size=rank))
    order = draw(st.permutations(range(rank)))
    steps = draw(st.lists(st.sampled_from([1, 1, 1, 1, 2, -1]), min_size=rank, max_size=rank))
    sizes = [shape[axis] * abs(steps[axis]) for axis in order]
    stored = noise(sizes, draw(st.sampled_from(types)), draw(st.integers(0, 99)), high)
    array = stored.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    return array, tuple(draw(st.permutations(range(rank)))[: draw(st.integers(1, min(rank, 3)))])


def on_every_axis(array, axes, values, default=1):
    return tuple(dict(zip(axes, values, strict=True)).get(axis, default) for axis in range(array.ndim))


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


class Counted:
    """An array that counts how often each element is read."""

    def __init__(self, array):
        self.array, self.shape, self.ndim, self.dtype = array, array.shape, array.ndim, array.dtype
        self.reads = np.zeros(array.shape, int)

    def __getitem__(self, where):
        self.reads[where] += 1
        return self.array[where]

    def lazy(self, chunks):
        return da.from_array(self, chunks, name=False, lock=True)
