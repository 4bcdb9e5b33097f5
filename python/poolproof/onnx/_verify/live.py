"""The installed runtime that `verify` runs a model on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from poolproof import _core
from poolproof._core import Target
from poolproof._error import Error, RunError
from poolproof._kernels import get_num_threads
from poolproof._runtimes import ADAPTERS, onnxruntime_cpu
from poolproof._runtimes.isolated import Crash, Hang, IsolatedRuntime
from poolproof._shapes import as_target, encodable
from poolproof.onnx._io.file import Model

# From the feeds to the outputs. A runtime that computes nothing gives a tuple of sizes for each.
Runner = Callable[[dict[str, Any]], list[Any]]

# A compiler can take minutes over a large model.
_SECONDS_PER_RUN = 1800.0


@dataclass(frozen=True)
class LiveRuntime:
    """`load`, and the runner that it gives, raise `RunError`."""

    target: Target
    load: Callable[[Model], Runner]


def _installed(on: str | Target, version: str, optimize: bool) -> Target:
    """The installed release, which must be the one that `on` names, if it names one."""
    asked = as_target(on)
    found = Target(f"{asked.framework}@{version}", optimize=optimize)
    names_version = isinstance(on, str) and any(sign in on for sign in "@=")
    if names_version and not f"{found}.".startswith(f"{asked}."):
        raise Error(f"the target is {asked}, but {found} is installed", "system", attribute="on")
    return found


def _in_this_process(on: str | Target, optimize: bool) -> LiveRuntime:
    def load(model: Model) -> Runner:
        # ONNX Runtime opens only the paths that are text.
        path = model.path if encodable(str(model.path)) == str(model.path) else None
        source = path or model.with_weights().SerializeToString()
        return onnxruntime_cpu.Session(source, optimize=optimize, threads=get_num_threads()).run

    return LiveRuntime(_installed(on, onnxruntime_cpu.version(), optimize), load)


@contextmanager
def live_runtime(on: str | Target | None, *, optimize: bool) -> Iterator[LiveRuntime]:
    """ONNX Runtime, which the reference needs too, runs in this process, and any other apart."""
    default = _core.default_runtime().framework
    on = default if on is None else on
    name = as_target(on).framework
    if name == default:
        yield _in_this_process(on, optimize)
        return
    if name not in ADAPTERS:
        known = ", ".join(name for name in ADAPTERS if name != "reference")
        raise Error(f"{name} cannot be run here; these can: {known}", "unsupported", attribute="on")
    if not optimize:
        raise Error(f"the optimiser of {name} cannot be turned off", attribute="optimize")
    with IsolatedRuntime(name, _SECONDS_PER_RUN) as runtime:

        def load(model: Model) -> Runner:
            serialized = model.with_weights().SerializeToString()

            def run(feeds: dict[str, Any]) -> list[Any]:
                try:
                    return runtime.run(serialized, feeds)
                except (Crash, Hang) as failure:
                    raise RunError(str(failure)) from None

            return run

        yield LiveRuntime(_installed(on, runtime.version, optimize), load)
