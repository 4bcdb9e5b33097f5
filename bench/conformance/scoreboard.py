"""Measures the tables of docs/scoreboard.md. `scripts/scoreboard` runs it.

Usage: scoreboard.py REPORTS RUNTIME=FOLDER...

Each folder holds a release, and an empty one stands for the installed release. The last of each
runtime has its failures listed.

It keeps each JSON report in the folder REPORTS, and does not repeat a run whose report is there.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[2] / "docs" / "scoreboard.md"
MARK = "<!-- scripts/scoreboard writes the rest of this page. -->\n"

NAMES = {
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "opencv": "OpenCV DNN",
    "mnn": "MNN",
    "ncnn": "ncnn",
    "tract": "tract",
    "tvm": "TVM",
    "tensorrt-rtx": "TensorRT-RTX",
    "reference": "onnx.reference",
}
# The failures against the last one are listed in full.
BASELINES = {
    "PyTorch, through one node at opset 18": ["--as=torch", "--promise=rounding"],
    "the specification at opset 18": ["--opset=18"],
    "the specification at opset 22": ["--opset=22"],
}
# One gives no values, and two take long over each model.
SETTINGS = {"tensorrt-rtx": ["--promise=shape"], "ncnn": ["--shard=1/8"], "tvm": ["--shard=1/8"]}
Report = dict[str, Any]


def measure(reports: Path, runtime: str, folder: str, options: list[str]) -> Report:
    """`folder`, unless it is empty, holds the version of the runtime to use."""
    file = reports / f"{runtime}{Path(folder).name}{''.join(options)}.json"
    if not file.exists():
        print(file.stem, file=sys.stderr)
        path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "poolproof.cli", "conform", f"--runtime={runtime}"]
        done = subprocess.run(
            [*command, *options, *SETTINGS.get(runtime, []), "--json"],
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": path},
        )
        if not done.stdout:
            sys.exit(f"{file.stem} gave no report")
        file.write_bytes(done.stdout)
    report: Report = json.loads(file.read_bytes())
    report["label"] = report["label"].replace(runtime, NAMES[runtime])
    return report


def table(titles: list[str], rows: list[list[object]]) -> str:
    lines: list[Sequence[object]] = [titles, ["---"] * len(titles), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def failures(report: Report) -> list[Report]:
    return [finding for finding in report["findings"] if finding["outcome"] == "failed"]


def score(report: Report) -> list[object]:
    counts = [report[outcome] for outcome in ("passed", "failed", "open", "unsupported")]
    most = [f"`{found['diagnosis']}` {found['count']}" for found in failures(report)[:3]]
    return [report["label"], *counts, ", ".join(most)]


def example(finding: Report) -> list[object]:
    name = finding["smallest"]["name"]
    deed, _, _ = finding["summary"].partition(", as ")
    answer, _, _ = finding["message"].partition(" (")
    return [f"`{finding['diagnosis']}`: {deed}", finding["count"], f"`{name}`", answer]


def main() -> None:
    reports = Path(sys.argv[1])
    runtimes = [word.partition("=")[::2] for word in sys.argv[2:]]
    text = ""
    for baseline, options in BASELINES.items():
        measured = [measure(reports, *runtime, options) for runtime in runtimes]
        text += f"\n## Against {baseline}\n\n{len(measured[0]['cases'])} cases.\n\n"
        titles = ["Runtime", "Passed", "Failed", "Open", "Unsupported", "Commonest failures"]
        text += table(titles, [score(report) for report in measured])
    text += "\n## Each failure at opset 22\n"
    newest = {runtime: report for (runtime, _), report in zip(runtimes, measured, strict=True)}
    for report in filter(failures, newest.values()):
        text += f"\n### {report['label']}\n\n"
        titles = ["Diagnosis", "Cases", "Smallest case", "Its answer"]
        text += table(titles, [example(finding) for finding in failures(report)])
    introduction, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    PAGE.write_text(introduction + MARK + text, encoding="utf-8")


if __name__ == "__main__":
    main()
