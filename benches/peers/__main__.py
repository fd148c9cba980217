"""Times this library beside its peers on the same device and data, and prints a Markdown table.

Each row's contenders take turns for a few rounds, and each keeps its best median. Every peer's
result must agree with this library's.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from case import ROOT, Case, Result

# The arenas that don't run the model workloads.
LISTS = {"imaging": "imaging.json", "small": "small.json", "wider": "wider.json"}
LAYOUTS = ("nchw", "nhwc")
OURS = "ms"
COPY = "copy ms"
# A workload starts no more rounds after this many seconds. Some peers take that long over one.
PATIENCE = 120

# The flags of `bench`, and each column's function. In the browser, our own time is one of those.
ARENAS: dict[str, tuple[list[str], dict[str, str]]] = {
    "cpu": (["--backend", "cpu"], {"XNNPACK": "xnnpack.run", "PyTorch": "pytorch.cpu"}),
    "small": (["--backend", "cpu"], {"XNNPACK": "xnnpack.run", "PyTorch": "pytorch.cpu"}),
    "imaging": (
        ["--backend", "cpu"],
        {"OpenCV": "imaging.opencv", "tinybrain": "imaging.averaging", "Bottleneck": "imaging.moving"},
    ),
    "wider": (
        ["--backend", "cpu"],
        {"OpenCV": "imaging.opencv", "SciPy": "imaging.ndimage", "tinybrain": "imaging.segmentation"},
    ),
    "cuda": (["--backend", "gpu", "--least-mib", "256"], {"PyTorch": "pytorch.cuda"}),
    "wgpu": (["--backend", "gpu"], {"Burn": "burn.run", "ONNX Runtime": "ort.run"}),
    "browser": (
        ["--backend", "cpu"],
        {OURS: "browser.ours", "TensorFlow.js": "browser.tfjs", "ONNX Runtime Web": "browser.ort"},
    ),
}

Times = dict[str, float]


def bench(args: argparse.Namespace, work: dict[str, Any], folder: Path) -> list[dict[str, Any]]:
    (folder / "workload.json").write_text(json.dumps([work]))
    flags = ["--workloads", str(folder / "workload.json"), "--save", str(folder), "--time", str(args.time), "--json"]
    ran = subprocess.run(
        [args.command, "bench", *flags, *ARENAS[args.arena][0]],
        env={**os.environ, "RAYON_NUM_THREADS": str(args.threads)},
        capture_output=True,
        text=True,
        check=False,
    )
    if ran.returncode:
        raise SystemExit(ran.stderr)
    return [json.loads(line) for line in ran.stdout.splitlines()]


def check(case: Case, peer: str, result: Result) -> None:
    is_exact = case.work["op"].endswith(("max", "min", "median")) and "call" not in case.work
    # A peer may add millions of terms in a row, and be further out than this library allows itself.
    tolerance = 0.0 if is_exact else 1e-2 if case.output.size < 100 else 1e-4
    if result.values is not None and not np.allclose(result.values, case.output, rtol=tolerance, atol=result.slack):
        raise SystemExit(f"{peer} disagrees on {case.work['name']} {case.layout}")


def contest(args: argparse.Namespace, work: dict[str, Any], devices: set[str]) -> dict[str, Times]:
    """Each contender's best time in each layout."""
    samples: dict[str, dict[str, list[float]]] = {layout: defaultdict(list) for layout in LAYOUTS}
    deadline = time.monotonic() + PATIENCE
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for row in bench(args, work, folder):
                layout, times = row["layout"], samples[row["layout"]]
                stem = f"{row['name']}.{layout}.{row['dtype']}"
                arrays = {path.suffixes[-2]: np.load(path) for path in folder.glob(f"{stem}.*.npy")}
                case = Case(work, layout, arrays[".input"], arrays[".output"], folder, args.threads, arrays.get(".gradient"))
                if args.arena != "browser":
                    devices.add(row["device"])
                    times[OURS].append(row["ms"])
                    times[COPY].append(row["copy_ms"])
                for peer, path in ARENAS[args.arena][1].items():
                    module, function = path.split(".")
                    for result in getattr(importlib.import_module(module), function)(case):
                        check(case, peer, result)
                        times[peer].append(result.ms)
        if time.monotonic() > deadline:
            break
    return {layout: {column: min(ms) for column, ms in times.items()} for layout, times in samples.items()}


def print_row(*cells: object) -> None:
    text = (
        f"{cell:.{3 if cell < 0.5 else 2 if cell < 100 else 0}f}" if isinstance(cell, float) else cell for cell in cells
    )
    print("| " + " | ".join(map(str, text)) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arena", choices=ARENAS)
    parser.add_argument("command", help="a release build of wgpu-pooling")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--time", type=int, default=300, help="milliseconds for each of this library's rows")
    parser.add_argument("--only", nargs="*", default=[""], help="parts of workloads' names")
    args = parser.parse_args()

    peers = [peer for peer in ARENAS[args.arena][1] if peer != OURS]
    columns = [OURS, *([] if args.arena == "browser" else [COPY]), *peers]
    print_row("workload", "layout", *columns, "times as fast")
    print_row(*["---"] * (len(columns) + 3))
    devices: set[str] = set()
    speedups: dict[str, list[float]] = defaultdict(list)
    over_copy: list[float] = []
    for work in json.loads((ROOT / "benches" / LISTS.get(args.arena, "workloads.json")).read_text()):
        if not any(text in work["name"] for text in args.only):
            continue
        rows = contest(args, work, devices)
        fastest = {layout: [times[peer] for peer in peers if peer in times] for layout, times in rows.items()}
        anywhere = min(ms for times in fastest.values() for ms in times)
        for layout, times in rows.items():
            # An image's channels come last, and with one channel the layouts are the same.
            if args.arena == "imaging" and layout == "nchw":
                continue
            speedup = min(fastest[layout], default=anywhere) / times[OURS]
            print_row(work["name"], layout, *(times.get(column, "") for column in columns), speedup)
            speedups[layout].append(speedup)
            speedups["both"].append(speedup)
            speedups["both, with the peer in its better layout"].append(anywhere / times[OURS])
            if COPY in times:
                over_copy.append(times[OURS] / times[COPY])
    print()
    for rows_of, ratios in sorted(speedups.items(), key=lambda item: item[0] not in LAYOUTS):
        print(f"{rows_of}: geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    if over_copy:
        print(f"over the copy: geometric mean {statistics.geometric_mean(over_copy):.2f}, most {max(over_copy):.2f}")
    print(*devices, sep="\n")


if __name__ == "__main__":
    main()
