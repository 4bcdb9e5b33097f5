"""Times poolproof beside PyTorch, ONNX Runtime and oneDNN. Run it with scripts/bench-peers."""

import argparse
import ctypes
import json
import platform
import sys
from collections.abc import Callable
from pathlib import Path

import torch  # Before ONNX Runtime, which would load an older C++ library than it needs.

# isort: split
import onnxruntime
import report
from contenders import Shim, onnxruntime_contenders, torch_contenders
from onednn import OneDnn
from race import check, race
from sweep import sweep
from workload import Contender, Problem, Workload

Source = Callable[[Problem], list[Contender]]


def keep_freed_memory() -> None:
    """PyTorch alone allocates its output. This makes glibc give it warm pages each time."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(most_mappings, 0)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "model name" not in facts:
        return platform.machine()
    return f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')})"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench-peers", description=__doc__)
    parser.add_argument("--shim", type=Path, required=True, help=argparse.SUPPRESS)
    # One process holds one release of ONNX Runtime, so another's times come through a file.
    parser.add_argument("--save-release", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--load-release", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--only", action="append", choices=report.SETTINGS, help="default: all")
    parser.add_argument("--seed", type=int, default=1, help="of the swept layers")
    parser.add_argument("--count", type=int, default=200, help="of the swept layers")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender")
    parser.add_argument("--write-docs", action="store_true", help="update docs/speed.md")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.write_docs and (arguments.names or arguments.only):
        parser.error("--write-docs needs all the workloads and settings")
    return arguments


def measure(
    shim: Shim, peers: list[Source], workload: Workload, setting: report.Setting, rounds: int
) -> report.Row | None:
    """Nothing if poolproof has no values for the layer, or no peer to check them with."""
    torch.set_num_threads(setting.threads)
    node = shim.node(workload)
    problem = Problem(workload, node, setting.channels_last, setting.threads, setting.scale)
    ours = shim.contenders(problem)
    theirs = [contender for source in peers for contender in source(problem)]
    if not ours or not theirs:
        return None
    check(problem, ours + theirs)
    seconds = race(problem, ours if setting.alone else ours + theirs, rounds)
    return report.Row(workload, seconds, shim.arithmetic_seconds())


def main() -> int:
    arguments = parse_arguments()
    keep_freed_memory()
    torch.set_grad_enabled(False)
    shim = Shim(arguments.shim)
    swept = sweep(arguments.seed, arguments.count)
    names = [workload.name for workload in shim.workloads]
    if unknown := set(arguments.names) - {*names, *(workload.name for workload in swept)}:
        print(
            f"no workload is called {min(unknown)}; there are {', '.join(names)}", file=sys.stderr
        )
        return 2
    peers: list[Source] = [torch_contenders, onnxruntime_contenders]
    versions = f"PyTorch {torch.__version__}"
    try:
        onednn = OneDnn()
        peers += [] if arguments.save_release else [onednn.contenders]
        versions += f", oneDNN {onednn.version}"
    except OSError as error:
        print(f"going on without oneDNN: {error}", file=sys.stderr)
    versions += f", ONNX Runtime {onnxruntime.__version__}"

    results: report.Results = {}
    for key in arguments.only or report.SETTINGS:
        setting = report.SETTINGS[key]
        if arguments.save_release and (setting.alone or setting.channels_last):
            continue
        for workload in swept if setting.swept else shim.workloads:
            if workload.name not in (arguments.names or setting.names or [workload.name]):
                continue
            if setting.base and not report.is_worth_threads(
                results.get(setting.base, []), workload
            ):
                continue
            print(f"{key}: {workload.name}", file=sys.stderr)
            if row := measure(shim, peers, workload, setting, arguments.rounds):
                results.setdefault(key, []).append(row)

    if arguments.save_release:
        times = {key: {r.workload.name: r.seconds for r in rows} for key, rows in results.items()}
        arguments.save_release.write_text(json.dumps([onnxruntime.__version__, times]))
        return 0
    if arguments.load_release:
        version, times = json.loads(arguments.load_release.read_text())
        versions += f" or {version}, whichever is faster"
        for key, rows in results.items():
            for row in rows:
                row.take_faster("ONNX Runtime", times.get(key, {}).get(row.workload.name, {}))
    machine = f"{processor()}, {shim.instruction_set}; {versions}"
    text = report.markdown(results, f"{machine}. The sweep has seed {arguments.seed}.")
    print(text)
    if arguments.write_docs:
        report.write_docs(Path(__file__).parents[2] / "docs", text, results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
