"""Burn's wgpu back end, through the program in `burn-peer/`. The first build takes a quarter of an hour."""

import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
from case import CACHE, Case, Result


@cache
def program() -> Path:
    target = CACHE / "burn"
    manifest = Path(__file__).with_name("burn-peer") / "Cargo.toml"
    build = ["cargo", "build", "--release", "--examples", f"--manifest-path={manifest}", f"--target-dir={target}"]
    subprocess.run(build, check=True)
    return target / "release" / "examples" / "burn-peer"


def run(case: Case) -> list[Result]:
    if case.rank == 3:
        return []
    files = [case.folder / "burn-input", case.folder / "burn-output"]
    case.input.tofile(files[0])
    command = [str(part) for part in (program(), json.dumps(case.work), case.layout, *files)]
    ms = subprocess.run(command, cwd=case.folder, stdout=subprocess.PIPE, check=True).stdout
    return [Result(float(ms), np.fromfile(files[1], np.float32).reshape(case.output.shape))]
