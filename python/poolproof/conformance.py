"""The conformance suite, for a kernel that Python can call.

A kernel takes a `Case` and returns its output: a NumPy array or a DLPack tensor, or a pair of them
if the layer has indices. Where `Case.needs_values` is false, a tuple of sizes will do. It raises
`NotImplementedError` to decline a case; any other exception fails that case.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from poolproof import _core
from poolproof._core import Target
from poolproof._shapes import as_target

__all__ = ["Case", "Finding", "Grade", "Report", "cases", "expected", "run"]

Case = _core.ConformanceCase
Finding = _core.ConformanceFinding
Grade = _core.ConformanceGrade
Report = _core.ConformanceReport

_Answer = _core.ConformanceAnswer


def cases(
    claim: str | Target = "torch",
    *,
    filter: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    shard: int = 1,
    shards: int = 1,
    suite_version: int = 1,
) -> list[Case]:
    """The cases that `claim` accepts. The arguments are those of `run`."""
    options = _core.ConformanceOptions(
        "bits", _texts(filter), _texts(exclude), shard, shards, suite_version, ""
    )
    return _core.conformance_cases(as_target(claim), options)


def expected(case: Case) -> Any:
    """The answer that the claimed convention gives, in the form that a kernel returns."""
    if not case.needs_values:
        return _core.conformance_shape(case)
    values, indices = _core.conformance_expected(case)
    return values if indices is None else (values, indices)


def run(
    kernel: Callable[[Case], Any],
    claim: str | Target = "torch",
    *,
    promise: Literal["bits", "rounding", "shape"] = "bits",
    filter: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    shard: int = 1,
    shards: int = 1,
    suite_version: int = 1,
    label: str = "kernel",
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Runs `kernel` on the cases and grades it against `claim`.

    Args:
        kernel: The code under test.
        claim: The convention that it follows. For an opset other than 18, pass a `Target`.
        promise: The most that it is held to. `rounding` allows any order of additions.
        filter: If given, only cases whose name contains one of these. A whole name picks that case
            alone.
        exclude: No cases whose name contains one of these.
        shard: Which of `shards` equal parts to run, counted from 1.
        shards: The number of parts.
        suite_version: Which set of cases. A version's cases never change.
        label: What the report calls the kernel.
        progress: Called with the number of cases done and the total, after each case.
    """
    if not callable(kernel):
        raise TypeError(f"kernel must be callable, not {type(kernel).__name__}")
    options = _core.ConformanceOptions(
        promise, _texts(filter), _texts(exclude), shard, shards, suite_version, _utf8(label)
    )
    return _core.conformance_run(lambda c: _call(kernel, c), as_target(claim), options, progress)


def _call(kernel: Callable[[Case], Any], case: Case) -> _Answer:
    try:
        return _answer(kernel(case))
    except NotImplementedError as reason:
        return _Answer.unsupported(_utf8(str(reason)))
    except Exception as error:
        return _Answer.error(_utf8(f"{type(error).__name__}: {error}"))


def _answer(result: Any) -> _Answer:
    if result is None:
        return _Answer.error("the kernel returned None")
    if not isinstance(result, tuple | list):
        return _Answer.of_arrays(result)
    if all(isinstance(size, int | np.integer) for size in result):
        return _Answer.of_shape([int(size) for size in result])
    if len(result) > 2:
        return _Answer.error(f"the kernel returned {len(result)} outputs")
    return _Answer.of_arrays(*result)


def _texts(texts: str | Sequence[str]) -> list[str]:
    return [_utf8(text) for text in ([texts] if isinstance(texts, str) else texts)]


def _utf8(text: str) -> str:
    """C++ takes no lone surrogates, which is how Python keeps undecodable bytes."""
    return text.encode(errors="backslashreplace").decode()
