"""The cases in the layout of ONNX's backend tests."""

import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from onnx import numpy_helper

from poolproof import Error, conformance
from poolproof._runtimes.models import model_of, operands_of
from poolproof.conformance import Case

# The folder of tests below the root: `load_model_tests(root, kind=KIND)` reads it.
KIND = "poolproof"

# ONNX's runner has one tolerance per test, and its default of 1e-7 fails a sum that cancels.
_TOLERANCES = {"float64": 1e-12, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}


def write(root: Path, cases: Sequence[Case], progress: Callable[[int, int], None]) -> int:
    """Writes the cases that have exactly one right answer, and returns their number.

    `root / KIND` must not exist, and appears whole or not at all.
    """
    destination = root / KIND
    if destination.exists():
        raise Error(f"'{destination}' exists already")
    settled = [case for case in cases if _has_one_answer(case)]
    if not settled:
        raise Error("none of the chosen cases has exactly one right answer")
    made_root = not root.exists()
    root.mkdir(exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=root) as staging:
            for done, case in enumerate(settled, 1):
                _write_case(Path(staging, KIND, "test_" + case.name.replace(".", "_")), case)
                progress(done, len(settled))
            Path(staging, KIND).rename(destination)
    except BaseException:
        if made_root:
            shutil.rmtree(root, ignore_errors=True)
        raise
    return len(settled)


def _has_one_answer(case: Case) -> bool:
    """That runner cannot allow for a NaN among maxima, an overflow, or a tie between indices."""
    if not case.needs_values or case.doubt != "none" or ".special." in case.name:
        return False
    values = case.input.astype(np.float64)
    # Nor for a quantised average that is near a tie.
    if case.layer.is_quantized or not np.isfinite(values).all():
        return False
    return not case.layer.has_indices or np.unique(values).size == values.size


def _write_case(folder: Path, case: Case) -> None:
    answer = conformance.expected(case)
    outputs = dict(
        zip(("y", "indices"), answer if isinstance(answer, tuple) else [answer], strict=False)
    )
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    model = model_of(case, outputs["y"].shape)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for role, arrays in (("input", operands_of(case)), ("output", outputs)):
        for i, (name, array) in enumerate(arrays.items()):
            tensor = numpy_helper.from_array(array, name)
            (data / f"{role}_{i}.pb").write_bytes(tensor.SerializeToString())
    is_maximum = case.layer.operation in ("max_pool", "max_unpool")
    tolerance = 0 if is_maximum else _TOLERANCES[case.input.dtype.name]
    settings = {"format_version": 1, "case": case.name, "rtol": tolerance, "atol": tolerance}
    (folder / "data.json").write_text(json.dumps(settings) + "\n")
