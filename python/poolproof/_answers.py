"""What a kernel in Python returns or raises, as the suite's answer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from poolproof._core import ConformanceAnswer as Answer
from poolproof._core import ConformanceCase as Case


def call(kernel: Callable[[Case], Any], case: Case) -> Answer:
    try:
        return answer_of(kernel(case))
    except NotImplementedError as reason:
        return Answer.unsupported(utf8(str(reason)))
    # A kernel that exits must not end the run with a status of its choosing.
    except (Exception, SystemExit) as error:
        return Answer.error(utf8(f"{type(error).__name__}: {error}"))


def answer_of(result: Any) -> Answer:
    if result is None:
        return Answer.error("the kernel returned None")
    if not isinstance(result, tuple | list):
        return Answer.of_arrays(result)
    if all(isinstance(size, int | np.integer) for size in result):
        return Answer.of_shape([int(size) for size in result])
    if len(result) > 2:
        return Answer.error(f"the kernel returned {len(result)} outputs")
    return Answer.of_arrays(*result)


def utf8(text: str) -> str:
    """C++ takes no lone surrogates, which is how Python keeps undecodable bytes."""
    return text.encode(errors="backslashreplace").decode()
