"""The tables and the chart of docs/benchmarks.md."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from workload import Workload

PEERS = ("PyTorch", "ONNX Runtime", "oneDNN")
BEGIN, END = "<!-- begin measured -->\n", "<!-- end measured -->\n"


@dataclass(frozen=True)
class Setting:
    title: str
    channels_last: bool = False
    threads: int = 1
    scale: int = 1
    names: tuple[str, ...] = ()  # The workloads, if not all.


SETTINGS = {
    "contiguous": Setting("Contiguous, one thread"),
    "channels-last": Setting("Channels-last, one thread", channels_last=True),
    "two-threads": Setting("Contiguous, two threads", threads=2),
    "larger": Setting(
        "Ten times the batch",
        scale=10,
        names=("resnet-d", "inception", "ceil-pad", "audio", "video", "max", "pyramid", "global"),
    ),
}


@dataclass(frozen=True)
class Row:
    workload: Workload
    seconds: dict[str, float]  # By library.

    @property
    def lead(self) -> float:
        """How many times as fast as the fastest peer poolproof is."""
        return min(self.seconds.get(peer, math.inf) for peer in PEERS) / self.seconds["poolproof"]


Results = dict[str, list[Row]]


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.{max(2 - math.floor(math.log10(seconds * 1e3)), 0)}f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def peer_table(rows: list[Row]) -> str:
    libraries = [
        name for name in (*PEERS, "poolproof", "floor") if any(name in row.seconds for row in rows)
    ]
    has_floor = "floor" in libraries
    lines = []
    for group in dict.fromkeys(row.workload.group for row in rows):
        members = [row for row in rows if row.workload.group == group]
        for row in members:
            times = [milliseconds(row.seconds.get(name)) for name in libraries]
            if has_floor:
                times.append(f"{row.seconds['poolproof'] / row.seconds['floor']:.2f}")
            lead = f"{row.lead:.2f}" + (" (loss)" if row.lead < 1 else "")
            lines.append([row.workload.name, *times, lead])
        if len(members) > 1:
            mean = geometric_mean(row.lead for row in members)
            blanks = [""] * (len(libraries) + has_floor)
            lines.append(
                [f"**geometric mean of these {len(members)}**", *blanks, f"**{mean:.2f}**"]
            )
    return table(["Workload", *libraries, *["over floor"] * has_floor, "lead"], lines)


def growth_table(rows: list[Row], base: list[Row]) -> str:
    before = {row.workload.name: row.seconds for row in base}
    ours = ("poolproof", "floor")
    lines = []
    for row in rows:
        then = before.get(row.workload.name)
        growth = [f"{row.seconds[name] / then[name]:.1f}" if then else "" for name in ours]
        lines.append([row.workload.name, *(milliseconds(row.seconds[n]) for n in ours), *growth])
    return table(["Workload", *ours, "poolproof's growth", "floor's growth"], lines)


def workload_table(rows: list[Row]) -> str:
    lines = [
        [row.workload.name, f"`{row.workload.layer}`", "x".join(map(str, row.workload.input))]
        for row in rows
    ]
    return table(["Workload", "Layer", "Input"], lines).replace("---:", "---")


def markdown(results: Results, machine: str) -> str:
    parts = [f"Measured on {machine}\n"]
    for key, rows in results.items():
        parts.append(f"### {SETTINGS[key].title}\n")
        if SETTINGS[key].scale > 1:
            parts.append(growth_table(rows, results.get("contiguous", [])))
        else:
            parts.append(peer_table(rows))
    return "\n".join(parts)


def chart(results: Results) -> str:
    """Bars of the lead on a logarithmic axis, so that a loss points left."""
    keys = [key for key in results if SETTINGS[key].scale == 1]
    rows = results[keys[0]]
    left, top, panel, pitch, doubling = 110, 56, 250, 19, 34
    width, height = left + panel * len(keys), top + pitch * len(rows) + 26
    bottom = top + pitch * len(rows)

    def text(x: float, y: float, words: str, anchor: str, more: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{words}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'width="{width}" font-family="sans-serif" font-size="12" fill="#1f2328">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        text(10, 20, "How many times as fast as the fastest peer", "start", ' font-size="15"'),
    ]
    for i, row in enumerate(rows):
        parts.append(text(left - 10, top + pitch * i + 13, row.workload.name, "end"))
    for column, key in enumerate(keys):
        origin = left + panel * column + doubling
        parts.append(text(origin, top - 10, SETTINGS[key].title, "start", ' font-weight="bold"'))
        for power in range(5):
            x, colour = origin + doubling * power, "#d8dee4" if power else "#1f2328"
            parts.append(f'<path d="M{x} {top}V{bottom}" stroke="{colour}"/>')
            parts.append(text(x, bottom + 16, str(2**power), "middle"))
        for i, row in enumerate(results[key]):
            length = doubling * min(max(math.log2(row.lead), -1), 5)
            parts.append(
                f'<rect x="{origin + min(length, 0):.1f}" y="{top + pitch * i + 3}" '
                f'width="{abs(length):.1f}" height="13" '
                f'fill="{"#2f6fb3" if length >= 0 else "#c8501e"}"/>'
            )
            label = f"{row.lead:.2f}"
            parts.append(text(origin + max(length, 0) + 4, top + pitch * i + 14, label, "start"))
    return "\n".join([*parts, "</svg>\n"])


def write_docs(folder: Path, tables: str, results: Results) -> None:
    page = folder / "benchmarks.md"
    before, _, rest = page.read_text().partition(BEGIN)
    workloads = f"\n### Workloads\n\n{workload_table(results['contiguous'])}"
    page.write_text(before + BEGIN + tables + workloads + END + rest.partition(END)[2])
    (folder / "images" / "benchmarks.svg").write_text(chart(results))
