"""XNNPACK, through LiteRT."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from case import Case, Result, median_ms


def litert(case: Case, operator: str, shapes: list[list[int]], options: Any) -> Result:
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
    interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=case.threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, case.input.reshape(shapes[0]))
    return Result(median_ms(interpreter.invoke), interpreter.get_tensor(1).reshape(case.output.shape))


def run(case: Case) -> list[Result]:
    """LiteRT has no 3D pooling, indices or backward pass, and takes channels last or a single channel."""
    work = case.work
    batch, channels, *sizes = work["shape"]
    if len(sizes) == 3 or "call" in work or work["op"] == "argmax" or (case.layout == "nchw" and channels > 1):
        return []
    sizes = [1, *sizes][-2:]
    is_max = work["op"].endswith("max")
    outputs = work.get("output", [1, 1])
    window = work.get("window", [size // count for size, count in zip(sizes, outputs, strict=True)])
    window, stride = [1, *window][-2:], [1, *work.get("stride", window)][-2:]
    shapes = [[batch, *sizes, channels], [batch, *(-(-n // s) for n, s in zip(sizes, stride, strict=True)), channels]]

    pool = schema.Pool2DOptionsT()
    pool.filterHeight, pool.filterWidth = window
    pool.strideH, pool.strideW = stride
    # It has no explicit padding. SAME gives these workloads' output sizes and the same work.
    pool.padding = schema.Padding.SAME if any(work.get("pad", [])) else schema.Padding.VALID
    ways = [litert(case, "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D", shapes, pool)]
    if work["op"].startswith("global"):
        reducer = schema.ReducerOptionsT()
        reducer.keepDims = True
        ways.append(litert(case, "REDUCE_MAX" if is_max else "MEAN", [*shapes, [2]], reducer))
    # SAME pads only the far side at stride 2, and an average leaves the padding out of its divisor.
    same_operation = not any(work.get("pad", [])) or (is_max and max(stride) == 1)
    return ways if same_operation else [Result(way.ms, None) for way in ways]
