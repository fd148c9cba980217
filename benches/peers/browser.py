"""The npm package, TensorFlow.js and ONNX Runtime Web in Chromium, on SwiftShader.

Build the package first. `page.ts` is the page's half.
"""

import math
import os
import shutil
import subprocess
import threading
from functools import cache
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import onnx_graphs
from case import CACHE, ROOT, Case, Result
from playwright.sync_api import sync_playwright

SITE = CACHE / "browser-peers"
PACKAGES = ["@tensorflow/tfjs@4.22", "@tensorflow/tfjs-backend-webgpu@4.22", "onnxruntime-web@1"]
SCRIPTS = {
    "ours": [],
    "tfjs": ["@tensorflow/tfjs/dist/tf.min.js", "@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.min.js"],
    "onnx": ["onnxruntime-web/dist/ort.webgpu.min.js"],
}
# On SwiftShader, ONNX Runtime Web would take minutes over one run with more taps than this.
MOST_ORT_TAPS = 1e9
FLAGS = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-gpu-watchdog"]


class Site(SimpleHTTPRequestHandler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, directory=SITE)

    def do_POST(self) -> None:
        (SITE / "output").write_bytes(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(204)
        self.end_headers()

    def end_headers(self) -> None:
        self.send_header("cache-control", "no-store")
        super().end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@cache
def start() -> tuple[Any, str]:
    """A browser, and the address of the site."""
    SITE.mkdir(parents=True, exist_ok=True)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", SITE, *PACKAGES], check=True)
    shutil.copytree(ROOT / "web" / "dist", SITE / "dist", dirs_exist_ok=True)
    esbuild = ROOT / "web" / "node_modules" / ".bin" / "esbuild"
    page = Path(__file__).with_name("page.ts")
    subprocess.run([esbuild, page, f"--outdir={SITE}", "--log-level=error"], check=True)
    (SITE / "index.html").write_text("<!doctype html>")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    browser = sync_playwright().start().chromium.launch(executable_path=chromium, args=FLAGS)
    return browser, f"http://127.0.0.1:{server.server_port}/"


def descriptor(case: Case) -> dict[str, Any]:
    work = case.work
    op = {"reduce": work["op"][-3:], "layout": "channelsLast" if case.layout == "nhwc" else "channelsFirst"}
    if "window" not in work:
        return {**op, "window": {"adaptive": work["output"]} if "output" in work else "global"}
    extra = {"argmax": {"indices": "plane"}, "avg": {"divisor": "padded"}}.get(work["op"], {})
    return {**op, "window": work["window"], "stride": work["stride"], "padding": work["pad"], **extra}


def visit(case: Case, contender: str, call: list[Any]) -> Result:
    browser, address = start()
    case.input.tofile(SITE / "input")
    (SITE / "output").unlink(missing_ok=True)
    with browser.new_page() as page:
        page.goto(address)
        for script in SCRIPTS[contender]:
            page.add_script_tag(url=f"/node_modules/{script}")
        request = {"op": descriptor(case), "shape": list(case.input.shape), "call": call}
        ms = page.evaluate("async ([name, request]) => (await import('/page.js'))[name](request)", [contender, request])
    posted = (SITE / "output").exists()
    return Result(float(ms), np.fromfile(SITE / "output", np.float32).reshape(case.output.shape) if posted else None)


def ours(case: Case) -> list[Result]:
    return [visit(case, "ours", [""])]


def tfjs(case: Case) -> list[Result]:
    """It has channels last only, and averages leave the padding out of their divisor."""
    work = case.work
    if case.layout == "nchw":
        return []
    reduce = work["op"][-3:]
    if work["op"].startswith("global"):
        return [visit(case, "tfjs", ["mean" if reduce == "avg" else "max", list(range(1, case.rank + 1))])]
    bins = [size // count for size, count in zip(work["shape"][2:], work.get("output", []), strict=False)]
    name = "maxPoolWithArgmax" if work["op"] == "argmax" else f"{reduce}Pool{'3d' * (case.rank == 3)}"
    pad = work.get("pad", [0])[0]
    result = visit(case, "tfjs", [name, work.get("window", bins), work.get("stride", bins), pad or "valid"])
    return [Result(result.ms, None) if reduce == "avg" and pad else result]


def ort(case: Case) -> list[Result]:
    taps = case.output.size * math.prod(case.work.get("window", []))
    if onnx_graphs.operator(case) is None or taps > MOST_ORT_TAPS:
        return []
    start()
    (SITE / "model").write_bytes(onnx_graphs.model(case, 1, whole=True))
    return [visit(case, "onnx", ["/model"])]
