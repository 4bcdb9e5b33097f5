"""The tables and the chart of docs/speed.md."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from workload import Workload

PEERS = ("PyTorch", "ONNX Runtime", "oneDNN")
LEVEL = 0.9  # A lead from here on is within the noise of a tie.
WORST = 8
BEGIN, END = "<!-- begin measured -->\n", "<!-- end measured -->\n"


@dataclass(frozen=True)
class Setting:
    title: str
    channels_last: bool = False
    threads: int = 1
    scale: int = 1
    names: tuple[str, ...] = ()  # The workloads, if not all.
    swept: bool = False  # Whether they are the sweep's, and not the standard ones.
    base: str = ""  # The same setting on one thread, if this one measures what threads gain.

    @property
    def alone(self) -> bool:
        return self.scale > 1 or bool(self.base)


SETTINGS = {
    "sweep": Setting("Swept layers, contiguous", swept=True),
    "sweep-channels-last": Setting("Swept layers, channels-last", channels_last=True, swept=True),
    "sweep-two-threads": Setting(
        "Swept layers on two threads", threads=2, swept=True, base="sweep"
    ),
    "contiguous": Setting("Standard workloads, contiguous, one thread"),
    "channels-last": Setting("Standard workloads, channels-last, one thread", channels_last=True),
    "two-threads": Setting("Standard workloads, contiguous, two threads", threads=2),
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
    arithmetic: float  # The seconds that the order of additions forces.

    def take_faster(self, library: str, other: dict[str, float]) -> None:
        """Takes in a library's time from another run, by its ratio to poolproof's there."""
        if library in other:
            scaled = other[library] / other["poolproof"] * self.seconds["poolproof"]
            self.seconds[library] = min(self.seconds.get(library, math.inf), scaled)

    @property
    def over_limit(self) -> float:
        return self.seconds["poolproof"] / max(self.seconds["floor"], self.arithmetic)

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
    for row in rows:
        times = [milliseconds(row.seconds.get(name)) for name in libraries]
        if has_floor:
            times.append(f"{row.over_limit:.2f}")
        lines.append([row.workload.name, *times, f"{row.lead:.2f}" + " (loss)" * (row.lead < 1)])
    mean = geometric_mean(row.lead for row in rows)
    blanks = [""] * (len(libraries) + has_floor)
    lines.append([f"**geometric mean of {len(rows)}**", *blanks, f"**{mean:.2f}**"])
    return table(["Workload", *libraries, *["over limit"] * has_floor, "lead"], lines)


def describe(workload: Workload) -> str:
    shapes = [workload.input, workload.weight] if workload.weight else [workload.input]
    operands = " by ".join("x".join(map(str, shape)) for shape in shapes)
    return f"`{workload.layer}` on {operands}, {workload.dtype}"


def sweep_tables(rows: list[Row]) -> str:
    """A summary by kind, and the layers furthest from the best peer and from their limit."""
    kinds = {row.workload.kind for row in rows}
    groups = {kind: [r for r in rows if r.workload.kind == kind] for kind in sorted(kinds)}
    summary = [
        [
            kind,
            str(len(members)),
            f"{geometric_mean(row.lead for row in members):.2f}",
            f"{min(row.lead for row in members):.2f}",
            str(sum(row.lead < LEVEL for row in members)),
            f"{geometric_mean(row.over_limit for row in members):.1f}",
            f"{max(row.over_limit for row in members):.1f}",
        ]
        for kind, members in {**groups, "**all**": rows}.items()
    ]
    worst = sorted(rows, key=lambda row: row.lead)[:WORST]
    worst += [r for r in sorted(rows, key=lambda r: -r.over_limit)[: WORST // 2] if r not in worst]
    lines = [
        [
            f"{row.workload.name}: {describe(row.workload)}",
            min(PEERS, key=lambda peer: row.seconds.get(peer, math.inf)),
            f"{row.lead:.2f}",
            f"{row.over_limit:.1f}",
        ]
        for row in worst
    ]
    header = ["Kind", "Layers", "Mean lead", "Least", f"Below {LEVEL}", "Mean over limit", "Most"]
    return (
        table(header, summary)
        + "\n"
        + table(
            ["Furthest from the best peer, or from the limit", "Best peer", "Lead", "Over limit"],
            lines,
        )
    )


def is_worth_threads(base: list[Row], workload: Workload) -> bool:
    """Whether one thread took over a millisecond, and more than twice the floor."""
    return any(
        row.workload == workload and row.seconds["poolproof"] > max(1e-3, 2 * row.seconds["floor"])
        for row in base
    )


def thread_table(rows: list[Row], base: list[Row]) -> str:
    alone = {row.workload.name: row.seconds["poolproof"] for row in base}
    gains = [alone[row.workload.name] / row.seconds["poolproof"] for row in rows]
    figures = [
        f"{geometric_mean(gains):.2f}",
        f"{min(gains):.2f}",
        str(sum(g < 1.5 for g in gains)),
    ]
    header = ["Layers", "Mean gain over one thread", "Least", "Below 1.5"]
    return table(header, [[str(len(gains)), *figures]])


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
        if base := SETTINGS[key].base:
            parts.append(thread_table(rows, results[base]))
        elif SETTINGS[key].swept:
            parts.append(sweep_tables(rows))
        elif SETTINGS[key].scale > 1:
            parts.append(growth_table(rows, results.get("contiguous", [])))
        else:
            parts.append(peer_table(rows))
    return "\n".join(parts)


def chart(results: Results) -> str:
    """Bars of the lead on a logarithmic axis, so that a loss points left."""
    keys = [key for key in results if SETTINGS[key].scale == 1 and not SETTINGS[key].swept]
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
        title = SETTINGS[key].title.partition(", ")[2].capitalize()
        parts.append(text(origin, top - 10, title, "start", ' font-weight="bold"'))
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
    page = folder / "speed.md"
    before, _, rest = page.read_text().partition(BEGIN)
    workloads = f"\n### Workloads\n\n{workload_table(results['contiguous'])}"
    page.write_text(before + BEGIN + tables + workloads + END + rest.partition(END)[2])
    (folder / "images" / "benchmarks.svg").write_text(chart(results))
