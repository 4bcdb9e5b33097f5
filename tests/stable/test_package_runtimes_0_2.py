"""A script written against the release that added seven runtimes."""

import onnx
import poolproof
from poolproof.onnx import check, fix
from poolproof.rewrite import rewrite

LAYER = "avg_pool2d(3, 2, 1, ceil_mode=True)"


def test_every_target():
    answers = poolproof.explain(LAYER, "1x1x4x4", "all", producer="pytorch").targets
    assert len(answers) == len(poolproof.every_target())
    assert poolproof.Target("opencv@4.14", producer="pytorch").producer == "pytorch"
    assert rewrite(LAYER, "1x1x4x4", ["openvino", "opencv@5.0"]).needed


def test_a_model_on_several_targets():
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 18]> g (float[1,1,4,4] x) => (float[1,1,3,3] y) {
        y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1,
                        count_include_pad=1>(x) }"""
    )
    targets = ["openvino@2026.5.1", "tract@0.23.9"]
    report = check(model, on=targets, producer="").to_json()
    assert report["nodes"][0]["targets"] == targets[:1]
    assert list(report["scopes"]) == targets
    assert fix(model, on=targets).ok
