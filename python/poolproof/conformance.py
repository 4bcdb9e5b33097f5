"""The conformance suite, for a kernel that Python can call.

A kernel takes a `Case` and returns its output: a NumPy array or a DLPack tensor, or a pair of them
if the layer has indices. Where `Case.needs_values` is false, a tuple of sizes will do. It raises
`NotImplementedError` to decline a case; any other exception fails that case.
"""

import operator
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from poolproof import _core
from poolproof._answers import answer_of, call, utf8
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._shapes import as_range, as_target, dtype_name, encodable, layer_text

__all__ = [
    "Case",
    "Finding",
    "Grade",
    "Proposal",
    "Report",
    "case",
    "cases",
    "describe",
    "expected",
    "grade",
    "parse_layers",
    "random_cases",
    "read_layers",
    "run",
    "select",
]

Case = _core.ConformanceCase
Finding = _core.ConformanceFinding
Grade = _core.ConformanceGrade
Report = _core.ConformanceReport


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


def select(
    cases: Iterable[Case],
    *,
    filter: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    shard: int = 1,
    shards: int = 1,
) -> list[Case]:
    """Those of any cases that the arguments of `run` pick."""
    options = _core.ConformanceOptions(
        "bits", _texts(filter), _texts(exclude), shard, shards, 1, ""
    )
    return _core.conformance_select(list(cases), options)


def case(
    layer: str | Layer,
    input: Any,
    *,
    claim: str | Target | None = None,
    dtype: Any = None,
    channels_last: bool = False,
    weight: Any = None,
    bias: Any = False,
    indices: Any = None,
    seed: int = 0,
    name: str = "",
) -> Case:
    """A case of your own.

    Args:
        layer: A PyTorch layer or an ONNX node. It is translated into the claim's words.
        input: A shape, for generated operands. Or an array, and then all operands are your own.
        claim: The convention to follow, by default the layer's own framework.
        dtype: By default the array's, or float32, or 8 bits for a quantised layer.
        channels_last: Whether the input and the answer have that layout in memory.
        weight: A convolution's weight: its shape, or an array if `input` is one.
        bias: Whether a convolution has a bias, or an array if `input` is one.
        indices: What unpooling reads, if `input` is an array.
        seed: Generated operands follow from it.
        name: What reports call the case.
    """
    is_given = _is_array(input)
    operands = {"weight": weight, "bias": None if bias is False else bias, "indices": indices}
    for role, operand in operands.items():
        if operand is not None and _is_array(operand) != is_given:
            raise TypeError(f"input and {role} must both be arrays, or neither")
    if not is_given and (indices is not None or bias not in (True, False, None)):
        raise TypeError("beside a shape, bias must be True or False, and indices None")
    if dtype is None and is_given:
        dtype = input.dtype
    made = _core.conformance_case(
        Layer(layer_text(layer), () if weight is None else _shape(weight)),
        _shape(input),
        None if claim is None else as_target(claim),
        None if dtype is None else dtype_name(dtype),
        bool(channels_last),
        not is_given and bool(bias),
        _seed(seed),
        utf8(name),
    )
    return _core.conformance_with_arrays(made, input, **operands) if is_given else made


def random_cases(count: int, claim: str | Target = "torch", *, seed: int = 0) -> list[Case]:
    """Cases of any layer, size, type and layout that `claim` accepts."""
    return _core.conformance_random(as_target(claim), count, _seed(seed))


def parse_layers(text: str, claim: str | Target | None = None) -> list[Case]:
    """The cases of a layers file's text, such as the line that reproduces a failure."""
    return _core.conformance_parse(encodable(text), None if claim is None else as_target(claim))


def read_layers(file: str | os.PathLike[str], claim: str | Target | None = None) -> list[Case]:
    """The cases of a layers file. Without `claim`, each layer follows its own framework."""
    return _core.conformance_read(os.fsencode(file), None if claim is None else as_target(claim))


def grade(
    case: Case, answer: Any, *, promise: Literal["bits", "rounding", "shape"] = "bits"
) -> Grade:
    """Grades one case. `answer` is a kernel, or what a kernel returned."""
    given = call(answer, case) if callable(answer) else answer_of(answer)
    return _core.conformance_grade(case, given, promise)


def expected(case: Case) -> Any:
    """The answer that the claimed convention gives, in the form that a kernel returns."""
    if not case.needs_values:
        return _core.conformance_shape(case)
    values, indices = _core.conformance_expected(case)
    return values if indices is None else (values, indices)


def run(
    kernel: Callable[[Case], Any],
    claim: str | Target | Iterable[Case] = "torch",
    *,
    promise: Literal["bits", "rounding", "shape"] = "bits",
    filter: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    shard: int = 1,
    shards: int = 1,
    suite_version: int = 1,
    label: str = "kernel",
    progress: Callable[[int, int], None] | None = None,
    shrink: bool | None = None,
    isolate: bool = False,
    timeout: float = 30,
    known_failures: str | os.PathLike[str] | Iterable[str] = (),
    fail_open: bool = False,
    min_run: float = 0,
) -> Report:
    """Runs `kernel` on the cases and grades it against `claim`.

    Args:
        kernel: The code under test.
        claim: The convention that it follows. For an opset other than 18, pass a `Target`.
            Or cases of your own, which each have their claim.
        promise: The most that it is held to. `rounding` allows any order of additions.
        filter: If given, only cases whose name contains one of these. A whole name picks that case
            alone.
        exclude: No cases whose name contains one of these.
        shard: Which of `shards` equal parts to run, counted from 1.
        shards: The number of parts.
        suite_version: Which set of cases. A version's cases never change.
        label: What the report calls the kernel.
        progress: Called with the number of cases done and the total, after each case.
        shrink: Whether to look for smaller failing cases. The default is to, except in suite 1.
        isolate: Call the kernel in a forked process, so that a crash or a hang fails its case only.
        timeout: With `isolate`, the seconds that one case may take.
        known_failures: Diagnoses and names of cases that may fail, where `*` is any text. A `Path`
            is a file with one on each line.
        fail_open: An `open` answer fails the run too.
        min_run: The least share of cases, from 0 to 1, that must not be declined.
    """
    if not callable(kernel):
        raise TypeError(f"kernel must be callable, not {type(kernel).__name__}")
    options = _core.ConformanceOptions(
        promise, _texts(filter), _texts(exclude), shard, shards, suite_version, utf8(label)
    )
    options.shrink, options.isolate, options.timeout = shrink, isolate, timeout
    options.fail_open, options.min_run = fail_open, min_run
    if isinstance(known_failures, os.PathLike):
        known_failures = _core.conformance_known(os.fsencode(known_failures))
    options.known_failures = _texts(known_failures)
    if isinstance(claim, Iterable) and not isinstance(claim, str):
        chosen = list(claim)
    else:
        chosen = cases(claim, suite_version=suite_version)
    return _core.conformance_run(lambda c: call(kernel, c), chosen, options, progress)


class Proposal(NamedTuple):
    """A description that is fitted to a kernel's answers.

    Attributes:
        description: The text of a description file, which `Target` also takes. Its operators are
            layers only; add those that your converter has besides, such as Pad.
        asked: The number of answers that it was fitted to: the small float32 ones.
        unexplained: The cases of those that it does not predict.
        declined: The number of cases that it calls right, but that the kernel declined.
    """

    description: str
    asked: int
    unexplained: list[Case]
    declined: int


def describe(
    kernel: Callable[[Case], Any], cases: Iterable[Case], name: str = "back-end"
) -> Proposal:
    """Proposes a description of the back end behind a kernel, which declines what it lacks."""
    return Proposal(*_core.conformance_describe(lambda c: call(kernel, c), [*cases], utf8(name)))


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _shape(value: Any) -> tuple[int, ...]:
    sizes = as_range(tuple(value.shape) if _is_array(value) else value)
    fixed = tuple(size for size in sizes if isinstance(size, int))
    if fixed != sizes:
        raise Error(f"shape is {value!r}, but must have fixed sizes here", attribute="shape")
    return fixed


def _seed(seed: int) -> int:
    if not 0 <= operator.index(seed) < 2**64:
        raise Error(f"seed is {seed}, but must be from 0 to 2^64 - 1", attribute="seed")
    return operator.index(seed)


def _texts(texts: str | Iterable[str]) -> list[str]:
    return [utf8(text) for text in ([texts] if isinstance(texts, str) else texts)]
