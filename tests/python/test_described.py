"""Described back ends, from Python."""

import json
import pickle
from pathlib import Path

import poolproof
from poolproof import Target, conformance
from poolproof.rewrite import rewrite
from test_conformance import avg_pool2d

CAFFE = Path(__file__).resolve().parents[2] / "examples/caffe.json"


def test_a_description_goes_by_path_name_or_text():
    target = Target(str(CAFFE))
    assert target.is_described
    assert target == Target(CAFFE.read_text()) == pickle.loads(pickle.dumps(target))
    assert Target("litert").is_described
    assert not Target("onnx").is_described


def test_a_rewrite_has_the_parameters():
    found = rewrite("MaxPool2d(3, 2, 1)", "1x1x4x4", str(CAFFE))
    pool, crop = found.parameters
    assert (pool.rounding, tuple(pool.pads_begin), crop) == ("ceil", (1, 1), None)
    assert not any(found.folded)


def test_the_suite_proposes_a_description():
    cases = [
        c
        for c in conformance.cases(filter="avg_pool2d")
        if not c.layer.attributes.get("divisor_override")
    ]
    proposal = conformance.describe(lambda case: avg_pool2d(case, whole_kernel=True), cases, "mine")
    assert proposal.asked > 100
    assert proposal.unexplained == []
    assert json.loads(proposal.description)["divisors"] == ["input", "kernel"]
    assert poolproof.Target(proposal.description).is_described
