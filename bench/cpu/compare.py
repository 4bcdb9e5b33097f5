"""Times poolproof beside PyTorch, ONNX Runtime and oneDNN. Run it with scripts/bench-peers."""

import argparse
import ctypes
import math
import platform
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch  # Before ONNX Runtime, which would load an older C++ library than it needs.

# isort: split
import onnxruntime
import report
from contenders import Shim, onnxruntime_contenders, torch_contenders
from onednn import OneDnn
from workload import Contender, Problem

TURN_SECONDS = 0.008
THREADED_TURN_SECONDS = 0.04  # Threads that wake on one core take a while to be moved apart.
SETTLE_SECONDS = 0.05


def keep_freed_memory() -> None:
    """PyTorch alone allocates its output. This makes glibc give it warm pages each time."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(most_mappings, 0)


def check(problem: Problem, contender: Contender) -> None:
    """poolproof must give PyTorch's bits. A peer must be close, but for the last window of each
    axis, which the peers divide in different ways."""
    problem.output.fill_(math.nan)
    contender.run()
    actual, expected = contender.result(), problem.expected
    if contender.library == "poolproof":
        right = torch.equal(actual.view(torch.int32), expected.view(torch.int32))
    else:
        inner = (..., *(slice(max(size - 1, 1)) for size in expected.shape[2:]))
        right = torch.allclose(actual[inner], expected[inner], atol=1e-4)
    if not right:
        sys.exit(f"{contender.library} does not give PyTorch's result on {problem.workload.name}")


def best_of_turn(run: Callable[[], object], seconds: float) -> float:
    """The shortest of a few calls in a row, so that the later ones find warm caches."""
    best, calls = math.inf, 0
    end = time.perf_counter() + seconds
    while calls < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        best = min(best, time.perf_counter() - start)
        calls += 1
    return best


def race(problem: Problem, contenders: list[Contender], rounds: int) -> dict[str, float]:
    """Each library's best time in seconds. The contenders take turns in every round."""
    for contender in contenders:
        if contender.library != "floor":
            check(problem, contender)
    best: dict[str, float] = {}
    turn = THREADED_TURN_SECONDS if problem.threads > 1 else TURN_SECONDS
    for _ in range(rounds):
        kept = []
        for contender in contenders:
            if problem.threads > 1:
                time.sleep(SETTLE_SECONDS)  # The last contender's threads spin before they sleep.
            seconds = best_of_turn(contender.run, turn)
            best[contender.library] = min(seconds, best.get(contender.library, math.inf))
            if seconds < 4 * best[contender.library] or contender.library != "ONNX Runtime":
                kept.append(contender)  # A hopeless setting of the runtime needs no more turns.
        contenders = kept
    return best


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
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--only", action="append", choices=report.SETTINGS, help="default: all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each contender")
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.write_docs and (arguments.names or arguments.only):
        parser.error("--write-docs needs all the workloads and settings")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    keep_freed_memory()
    torch.set_grad_enabled(False)
    shim = Shim(arguments.shim)
    names = [workload.name for workload in shim.workloads]
    if unknown := [name for name in arguments.names if name not in names]:
        print(f"no workload is called {unknown[0]}; there are {', '.join(names)}", file=sys.stderr)
        return 2
    sources = [shim.contenders, torch_contenders, onnxruntime_contenders]
    versions = f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}"
    try:
        onednn = OneDnn()
        sources.append(onednn.contenders)
        versions += f", oneDNN {onednn.version}"
    except OSError as error:
        print(f"going on without oneDNN: {error}", file=sys.stderr)

    results: report.Results = {}
    for key in arguments.only or report.SETTINGS:
        setting = report.SETTINGS[key]
        torch.set_num_threads(setting.threads)
        for workload in shim.workloads:
            if workload.name not in (arguments.names or setting.names or names):
                continue
            print(f"{key}: {workload.name}", file=sys.stderr)
            problem = Problem(workload, setting.channels_last, setting.threads, setting.scale)
            entrants = sources[:1] if setting.scale > 1 else sources
            contenders = [contender for source in entrants for contender in source(problem)]
            row = report.Row(workload, race(problem, contenders, arguments.rounds))
            results.setdefault(key, []).append(row)

    text = report.markdown(results, f"{processor()}, {shim.instruction_set}; {versions}.")
    print(text)
    if arguments.write_docs:
        report.write_docs(Path(__file__).parents[2] / "docs", text, results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
