"""Asks PyTorch, ONNX Runtime, SciPy and scikit-image for their answers, and writes the files in the folder above."""

import json
from pathlib import Path

import differences
import from_onnxruntime
import from_pytorch
import from_scipy

import peaks

FOLDER = Path(__file__).resolve().parent.parent


def main() -> None:
    files = {
        "pytorch.jsonl": from_pytorch.cases(),
        "onnxruntime.jsonl": from_onnxruntime.cases(),
        "scipy.jsonl": from_scipy.cases(),
        "peaks.json": peaks.cases(),
    }
    for name, cases in files.items():
        lines = [json.dumps(case, separators=(",", ":"), allow_nan=False) + "\n" for case in cases]
        (FOLDER / name).write_text("".join(lines), newline="\n")
        print(f"{name}: {len(lines)} cases")

    records = differences.records()
    entries = [f"{json.dumps(name)}: {json.dumps(record, allow_nan=False)}" for name, record in records.items()]
    (FOLDER / "differences.json").write_text("{\n" + ",\n".join(entries) + "\n}\n", newline="\n")
    print(f"differences.json: {len(records)} answers")


if __name__ == "__main__":
    main()
