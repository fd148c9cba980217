"""A five-level pyramid of a u16 Zarr volume on two worker processes, beside `dask.array.coarsen`.

It needs Linux, a release build of the package, its `zarr` extra, ngff-zarr, and room for the volume twice over.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import ngff_zarr
import numpy as np
import zarr
from distributed import Client, get_task_stream, wait

import wgpu_pooling as wp
from wgpu_pooling.ome_zarr import write_pyramid

LEVELS = 5
CHUNK = (128, 128, 128)


def make_volume(path: Path, depth: int) -> Any:
    """It is stored raw, so that reading it takes little of the time."""
    volume = zarr.create_array(path, shape=(depth, 1024, 1024), dtype="u2", chunks=CHUNK, compressors=None)
    slab = np.random.default_rng(0).integers(0, 4096, (CHUNK[0], 1024, 1024), "u2")
    for start in range(0, depth, CHUNK[0]):
        volume[start : start + CHUNK[0]] = slab + start
    return volume


def coarsened(source: da.Array) -> list[da.Array]:
    """Each level comes from the one before, which is the least work for `coarsen`."""
    levels = [source]
    for _ in range(LEVELS):
        levels.append(da.coarsen(np.mean, levels[-1], {0: 2, 1: 2, 2: 2}).round().astype("u2"))
    return levels[1:]


def measure(name: str, work: Callable[[Any], object], source: Any, is_held: bool = False) -> None:
    """Gives the time on the clock, the time in tasks, and the most memory that a worker ever had."""
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        if is_held:
            source = source.persist()
            wait(source)
        start = time.perf_counter()
        with get_task_stream() as tasks:
            work(source)
        seconds = time.perf_counter() - start
        steps = [step for task in tasks.data for step in task["startstops"] if step["action"] == "compute"]
        busy = sum(step["stop"] - step["start"] for step in steps)
        statuses = client.run(Path("/proc/self/status").read_text).values()
        kib = max(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses)
    print(f"| {name} | {seconds:.1f} | {busy:.1f} | {kib / 1024:.0f} |", flush=True)


def touch(arrays: list[da.Array]) -> None:
    """Computes every block, and keeps one element of each."""
    corners = [array.map_blocks(lambda block: block[:1, :1, :1].copy(), chunks=(1, 1, 1)) for array in arrays]
    da.compute(*corners)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gib", type=int, default=4, help="the volume's size")
    depth = 512 * parser.parse_args().gib
    with tempfile.TemporaryDirectory() as folder:
        volume, written = make_volume(Path(folder, "volume.zarr"), depth), Path(folder, "pyramid.zarr")
        source = da.from_zarr(volume, chunks=(256, 256, 256))
        print("| job | seconds | seconds in tasks | a worker's most MiB |\n| --- | --- | --- | --- |")
        measure("reading alone", lambda data: touch([data]), source)
        for place, part, is_held in [("from Zarr", source, False), ("of 1 GiB in memory", source[:512], True)]:
            measure(f"`pyramid` {place}", lambda data: touch(wp.pyramid(data, LEVELS)), part, is_held)
            measure(f"`coarsen` {place}", lambda data: touch(coarsened(data)), part, is_held)
        measure("`write_pyramid`", lambda data: write_pyramid(data, written, LEVELS, progress=False), volume)
        last = ngff_zarr.from_ngff_zarr(str(written)).images[LEVELS].data
        if last[-1, -1, -1].compute() != np.floor(volume[-32:, -32:, -32:].mean() + 0.5):
            raise SystemExit("ngff-zarr read another value than the mean of the last window")


if __name__ == "__main__":
    main()
