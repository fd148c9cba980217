"""Times the CPU back end beside XNNPACK (through LiteRT) and PyTorch, and prints a Markdown table.

Each row's contenders take turns for a few rounds, and each keeps its best median.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

WORKLOADS = Path(__file__).with_name("workloads.json")
LAYOUTS = ("nchw", "nhwc")

Workload = dict[str, Any]
Run = Callable[[], object]


def median_ms(run: Run) -> float:
    # The last contender's threads spin for a while before they sleep.
    time.sleep(0.25)
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.15 and len(times) < 300):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def pytorch(work: Workload, layout: str) -> list[Run]:
    """Each way that PyTorch has of doing the workload."""
    tensor = torch.rand(work["shape"])
    if layout == "nhwc":
        tensor = tensor.movedim(1, -1).contiguous().movedim(-1, 1)
    axes = list(range(2, tensor.dim()))

    def pool(name: str, *args: object, **options: object) -> Run:
        function = getattr(torch.nn.functional, f"{name}_pool{len(axes)}d")
        return lambda: function(tensor, *args, **options)

    sliding = [work.get(key) for key in ("window", "stride", "pad")]
    ways: dict[str, list[Run]] = {
        "max": [pool("max", *sliding)],
        "argmax": [pool("max", *sliding, return_indices=True)],
        "avg": [pool("avg", *sliding)],
        "adaptive_avg": [pool("adaptive_avg", work.get("output"))],
        "global_avg": [pool("adaptive_avg", 1), lambda: tensor.mean(axes)],
        "global_max": [lambda: tensor.amax(axes)],
    }
    return ways[work["op"]]


def litert(operator: str, shapes: list[list[int]], options: Any, threads: int) -> Run:
    """A model of one operator. A third shape is that of the constant axes, 1 and 2."""
    model = schema.ModelT()
    model.version = 3
    model.buffers = [schema.BufferT(), schema.BufferT()]
    model.buffers[1].data = np.array([1, 2], np.int32).view(np.uint8)
    model.operatorCodes = [schema.OperatorCodeT()]
    code = getattr(schema.BuiltinOperator, operator)
    model.operatorCodes[0].builtinCode = model.operatorCodes[0].deprecatedBuiltinCode = code

    graph, node = schema.SubGraphT(), schema.OperatorT()
    graph.tensors = [schema.TensorT() for _ in shapes]
    for number, (tensor, shape) in enumerate(zip(graph.tensors, shapes, strict=True)):
        tensor.shape, tensor.name = shape, f"tensor{number}"
        if number == 2:
            tensor.type, tensor.buffer = schema.TensorType.INT32, 1
    node.inputs, node.outputs = [0, 2][: len(shapes) - 1], [1]
    node.builtinOptions = options
    node.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
    graph.inputs, graph.outputs, graph.operators = [0], [1], [node]
    model.subgraphs = [graph]

    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.random.default_rng(0).random(shapes[0], np.float32))
    run: Run = interpreter.invoke
    return run


def xnnpack(work: Workload, layout: str, threads: int) -> list[Run]:
    """LiteRT has no 3D pooling and no indices, and takes channels last or a single channel."""
    batch, channels, *sizes = work["shape"]
    if len(sizes) == 3 or work["op"] == "argmax" or (layout == "nchw" and channels > 1):
        return []
    sizes = [1, *sizes][-2:]
    is_max = work["op"].endswith("max")
    outputs = work.get("output", [1, 1])
    window = work.get("window", [size // count for size, count in zip(sizes, outputs, strict=True)])
    stride = work.get("stride", window)
    shapes = [[batch, *sizes, channels], [batch, *(-(-n // s) for n, s in zip(sizes, stride, strict=True)), channels]]

    pool = schema.Pool2DOptionsT()
    pool.filterHeight, pool.filterWidth = window
    pool.strideH, pool.strideW = stride
    # It has no explicit padding. SAME gives these workloads' output sizes and the same work.
    pool.padding = schema.Padding.SAME if any(work.get("pad", [])) else schema.Padding.VALID
    ways = [litert("MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D", shapes, pool, threads)]
    if work["op"].startswith("global"):
        reducer = schema.ReducerOptionsT()
        reducer.keepDims = True
        ways.append(litert("REDUCE_MAX" if is_max else "MEAN", [*shapes, [2]], reducer, threads))
    return ways


def ours(command: str, name: str, threads: int) -> list[dict[str, Any]]:
    time.sleep(0.25)
    flags = ["--workloads", str(WORKLOADS), "--only", name, "--time", "300", "--json", "--backend", "cpu"]
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}
    lines = subprocess.run([command, "bench", *flags], env=environment, capture_output=True, check=True).stdout
    return [json.loads(line) for line in lines.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="a release build of wgpu-pooling")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="*", default=[""], help="parts of workloads' names")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    print("| workload | layout | ms | copy ms | XNNPACK ms | PyTorch ms | times as fast |")
    print("| --- " * 7 + "|")
    speedups: dict[str, list[float]] = {layout: [] for layout in LAYOUTS}
    for work in json.loads(WORKLOADS.read_text()):
        if not any(text in work["name"] for text in args.only):
            continue
        peers = {layout: [xnnpack(work, layout, args.threads), pytorch(work, layout)] for layout in LAYOUTS}
        medians: dict[str, list[list[float]]] = {layout: [[], [], [], []] for layout in LAYOUTS}
        for _ in range(args.rounds):
            for row in ours(args.command, work["name"], args.threads):
                own, copy, *others = medians[row["layout"]]
                own.append(row["ms"])
                copy.append(row["copy_ms"])
                for times, ways in zip(others, peers[row["layout"]], strict=True):
                    times.extend(median_ms(way) for way in ways)
        for layout, (own, copy, *others) in medians.items():
            speedups[layout].append(min(ms for times in others for ms in times) / min(own))
            cells = [f"{min(times):.2f}" if times else "" for times in (own, copy, *others)]
            print(f"| {work['name']} | {layout} | {' | '.join(cells)} | {speedups[layout][-1]:.2f} |", flush=True)
    for layout, ratios in speedups.items():
        print(f"| **geometric mean** | {layout} | | | | | **{statistics.geometric_mean(ratios):.2f}** |")


if __name__ == "__main__":
    main()
