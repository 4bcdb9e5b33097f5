"""One pytest test for each case of the suite, and a benchmark of the same kernel."""

import poolproof
import pytest
from poolproof import bench, conformance


def my_kernel(case):
    return poolproof.max_pool2d(case.input, **case.layer.attributes)


@pytest.mark.parametrize("case", conformance.cases(suite_version=2, filter="pool2d.rows.uint8"))
def test_max_pool(case):
    grade = conformance.grade(case, my_kernel, promise="rounding")
    assert grade.outcome == "passed", grade.message


def test_speed():
    case = conformance.case("max_pool2d(2)", (1, 16, 64, 64))
    report = bench.run(my_kernel, [case], seconds=0.05)
    print(report)
    assert report.ok
