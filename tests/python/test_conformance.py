"""The conformance suite for a Python callable."""

import json
import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import poolproof
import pytest
from poolproof import Target, conformance

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ONE = {"filter": "max_pool1d.types.float32.2"}


def grade_of(kernel):
    """On one small max pool with indices."""
    (grade,) = conformance.run(kernel, **ONE).grades
    return grade


def avg_pool2d(case, whole_kernel=False):
    """Plain NumPy, from the attributes alone."""
    if case.layer.name != "avg_pool2d":
        raise NotImplementedError("only avg_pool2d")
    a, x = case.layer.attributes, case.input
    for axis, k, s, p in zip((2, 3), a["kernel_size"], a["stride"], a["padding"], strict=True):
        n = x.shape[axis]
        means = []
        for at in range(-p, min(n, n + p - k + (s if a["ceil_mode"] else 1)), s):
            inside = range(max(at, 0), min(at + k, n))
            padded = k if whole_kernel else min(k, n + p - at)
            divisor = padded if a["count_include_pad"] else len(inside)
            means.append(x.take(inside, axis).sum(axis) / np.float32(divisor))
        x = np.stack(means, axis)
    return x


def test_a_right_kernel_passes_and_what_it_declines_counts_apart():
    report = conformance.run(avg_pool2d, filter="2d.sweep")
    assert report.ok, report
    assert report.passed == len(conformance.cases(filter="avg_pool2d.sweep"))
    assert report.unsupported == len(conformance.cases(filter="max_pool2d.sweep"))
    assert (report.failed, report.open) == (0, 0)
    assert "only avg_pool2d" in str(report)


def test_a_wrong_kernel_is_diagnosed_in_every_report():
    report = conformance.run(lambda case: avg_pool2d(case, whole_kernel=True), filter="2d.sweep")
    assert not report
    (finding,) = report.findings
    assert finding.count == report.failed
    assert finding.summary.startswith("divides by the whole kernel, as ONNX Runtime up to 1.")
    assert finding.smallest.case.input.size == 1
    assert json.loads(report.json())["findings"][0]["diagnosis"] == "whole_kernel_divisor"
    failures = ElementTree.fromstring(report.junit()).findall(".//failure")
    assert [failure.get("type") for failure in failures] == ["whole_kernel_divisor"] * finding.count


def test_the_package_kernels_pass_in_every_type_and_layout():
    def kernel(case):
        operands = [a for a in (case.input, case.weight, case.bias) if a is not None]
        return getattr(poolproof, case.layer.name)(*operands, **case.layer.attributes)

    report = conformance.run(kernel, filter=["types", "lanes"])
    assert report.passed == len(report.grades), report


def test_arrays_have_the_layout_and_belong_to_the_kernel():
    case = conformance.cases(filter="avg_pool2d.types.bfloat16.channels_last")[0]
    assert (case.layout, case.input.dtype.name, case.weight) == ("channels_last", "bfloat16", None)
    assert case.input.transpose(0, 2, 3, 1).flags.c_contiguous
    case.input[...] = 0
    assert case.input.any()


def test_a_forward_convolution_needs_only_its_shape():
    only = {"filter": "conv1d.groups.float32.1"}
    (case,) = conformance.cases(**only)
    assert not case.needs_values
    shape = conformance.expected(case)
    assert shape[:2] == (case.input.shape[0], case.weight.shape[0])
    assert conformance.run(lambda _: shape, **only).ok
    assert not conformance.run(lambda _: (*shape, 1), **only).ok


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y, i: None, "returned None"),
        (lambda y, i: y, "indices: there are 0"),
        (lambda y, i: (y, i, i), "returned 3 outputs"),
        (lambda y, i: (y.astype(np.float64), i), "are float64, but must be float32"),
        (lambda y, i: (y, i.astype(np.int32)), "int32"),
        (lambda y, i: (y[..., 1:], i[..., 1:]), "the shape is 2x3x4, expected 2x3x5"),
        (lambda y, i: (y.reshape(*[1] * 9, -1), i), "Error"),
        (lambda y, i: "text", "values"),
        (lambda y, i: y.shape, "values: there are 0"),
        (lambda y, i: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_what_is_no_answer_fails_its_case(spoil, message):
    grade = grade_of(lambda case: spoil(*conformance.expected(case)))
    assert grade.outcome == "failed"
    assert message in grade.message


def test_an_interruption_ends_the_run():
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        conformance.run(interrupt, **ONE)
    with pytest.raises(KeyboardInterrupt):
        conformance.run(conformance.expected, progress=interrupt, **ONE)


def test_a_message_may_hold_any_text():
    def kernel(_):
        raise RuntimeError("\udcff\x1b[2J")

    report = conformance.run(kernel, label="\udcfe", **ONE)
    assert "\x1b" not in str(report)
    assert "\\udcff" in report.grades[0].message


def test_shards_and_progress():
    claim = Target("onnx", opset=22)
    names = [case.name for case in conformance.cases(claim, filter="empty")]
    steps = []
    report = conformance.run(
        conformance.expected,
        claim,
        filter="empty",
        shard=2,
        shards=2,
        progress=lambda *step: steps.append(step),
    )
    assert [grade.case.name for grade in report.grades] == names[1::2]
    assert steps == [(1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claim": "troch"}, "troch"),
        ({"promise": "close"}, "must be bits, rounding or shape"),
        ({"filter": "softmax"}, "leaves no case"),
        ({"shard": 2}, "shard is 2 of 1"),
        ({"suite_version": 3}, "suite_version is 3"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(poolproof.Error, match=message):
        conformance.run(conformance.expected, **options)


@pytest.mark.live
def test_pytorch_passes_as_itself():
    report = runpy.run_path(str(EXAMPLES / "conformance_torch.py"))["report"]
    assert report.passed == len(report.grades)
