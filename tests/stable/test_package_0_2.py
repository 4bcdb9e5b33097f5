"""A script written against the release that added attribute maps, Lp pooling and unpooling."""

import numpy as np
import poolproof


def test_a_layer_from_a_mapping():
    layer = poolproof.Layer.from_attributes("LpPool", {"kernel_shape": [2, 2]})
    assert layer.with_attributes({"p": 1}) == poolproof.Layer("LpPool(kernel_shape=[2, 2], p=1)")
    assert (layer.dialect, layer.operation) == ("onnx", "lp_pool")
    assert poolproof.explain(layer, "1x1x4x4", "onnx-inference").targets[0].compared == "shapes"


def test_lp_pooling_and_unpooling():
    x = np.array([[[3, 4]]], np.float32)
    assert poolproof.lp_pool1d(x, norm_type=2, kernel_size=2).tolist() == [[[5]]]
    indices = np.array([[[1, 2]]])
    assert poolproof.max_unpool1d(x, indices, 2, output_size=[5]).tolist() == [[[0, 3, 4, 0, 0]]]
