"""Prints the figures in a results folder of scripts/gpu as Markdown tables: report.py FOLDER."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any


def cells(benchmark: dict[str, Any], against_torch: list[float] | None) -> str:
    cudnn = benchmark.get("vs_cudnn") if not benchmark.get("label") else None
    torch = against_torch[1] / against_torch[0] if against_torch else None
    ratios = ["" if r is None else f"**{r:.2f}**" if r < 1 else f"{r:.1f}" for r in (cudnn, torch)]
    return " | ".join([f"{benchmark['real_time']:.1f}", f"{benchmark['vs_copy']:.0%}", *ratios])


def main(folder: Path) -> None:
    bench = json.loads((folder / "bench.json").read_text())
    torch_file = folder / "torch.json"
    torch = json.loads(torch_file.read_text())["microseconds"] if torch_file.exists() else {}
    tables: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for benchmark in bench["benchmarks"]:
        if not benchmark.get("error_occurred"):
            workload, scale, dtype, layout = parts = benchmark["name"].split("/")[:4]
            row = tables[f"{dtype}, batch {scale}"][workload]
            row[layout] = cells(benchmark, torch.get("/".join(parts)))
    print(f"{bench['context']['gpu']}, cuDNN {bench['context']['cudnn']}")
    others = "Copy | cuDNN | PyTorch"
    for title, rows in tables.items():
        print(f"\n| {title} | Contiguous, µs | {others} | Channels-last, µs | {others} |")
        print("|---|" + "--:|" * 8)
        for workload, row in rows.items():
            halves = (row.get(layout, " | | | ") for layout in ("contiguous", "channels_last"))
            print(f"| {workload} | {' | '.join(halves)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
