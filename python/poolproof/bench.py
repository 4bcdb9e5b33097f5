"""Checks a kernel that Python can call, and then times it beside poolproof's and the memory floor.

The kernel is the one that `poolproof.conformance.run` takes. Its case's arrays and attributes are
made beforehand, and its result is read afterwards, so only its own work is timed.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal

from poolproof import _core
from poolproof._answers import call, utf8
from poolproof._core import Layer, Target
from poolproof._shapes import as_target, dtype_name
from poolproof.conformance import Case

__all__ = ["Report", "Timing", "run", "workloads"]

Report = _core.BenchReport
Timing = _core.BenchTiming


def _keeping(base: type[Any]) -> Callable[[Any, Any], Any]:
    """A subclass whose objects hold each property of an original as a plain attribute."""
    names = [name for name in dir(base) if isinstance(getattr(base, name), property)]
    subclass = type(base.__name__, (base,), dict.fromkeys(names))

    def make(argument: Any, original: Any) -> Any:
        made = subclass(argument)
        vars(made).update({name: getattr(original, name) for name in names})
        return made

    return make


_ready_case, _ready_layer = _keeping(_core.ReadyCase), _keeping(Layer)


def _enter(kernel: Callable[[Case], Any], case: Case) -> tuple[Callable[[], Any], ...]:
    ready = _ready_case(case, case)
    ready.layer = _ready_layer(str(case.layer), case.layer)
    return partial(kernel, ready), partial(call, kernel, ready)


def workloads(
    claim: str | Target = "torch", *, dtype: Any = "float32", channels_last: bool = False
) -> list[Case]:
    """The layers of real networks that poolproof's own figures are measured on."""
    return _core.bench_workloads(as_target(claim), dtype_name(dtype), channels_last)


def run(
    kernel: Callable[[Case], Any],
    cases: Iterable[Case] | None = None,
    *,
    promise: Literal["bits", "rounding"] = "rounding",
    seconds: float = 0.3,
    threads: int = 1,
    label: str = "kernel",
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Checks the kernel on each case, times it, and checks it again. A wrong answer gets no time.

    Args:
        kernel: The code under test. It must have finished its work when it returns.
        cases: By default the `workloads()`.
        promise: What its answers are held to.
        seconds: About how long each case is measured.
        threads: How many poolproof's kernel may use. Give your own as many.
        label: What the report calls the kernel.
        progress: Called with the number of cases done and the total, after each case.
    """
    if not callable(kernel):
        raise TypeError(f"kernel must be callable, not {type(kernel).__name__}")
    chosen = workloads() if cases is None else list(cases)
    return _core.bench_run(
        partial(_enter, kernel), chosen, promise, seconds, threads, utf8(label), progress
    )
