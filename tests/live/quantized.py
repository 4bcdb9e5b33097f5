"""Seeded random cases of quantised averages, and their models."""

from typing import Any

import numpy as np
from cases import Case
from generators import OnnxGenerator
from tensors import Array

SCALES = ("x_scale", "x_zero_point", "y_scale", "y_zero_point")


class OnnxQuantized(OnnxGenerator):
    def case(self) -> Case:
        opset = self.randint(10, 30) if self.chance(0.1) else self.choice([11, 13, 17, 18, 19, 21])
        is_qdq = self.chance(0.5)
        if self.chance(0.2):
            case = Case("GlobalAveragePool", {}, self.global_input(self.rank()))
        else:
            while (case := self.pool(opset)).function != "AveragePool":
                pass
            if not is_qdq or self.chance(0.6):
                case.attributes.pop("dilations", None)
        case.function = ("QDQ" if is_qdq else "QLinear") + case.function
        case.dtype = self.choice(["int8", "uint8"])
        case.attributes |= self.scales(-128 if case.dtype == "int8" else 0)
        case.channels_last = not is_qdq and self.chance(0.3)
        case.opset = opset
        case.unoptimized = self.chance(0.5)
        case.palette = self.weighted({"r": 8, "w": 1, "mmr": 1})
        case.seed = self.randint(1, 99999)
        return case

    def scale(self) -> float:
        if self.chance(0.03):
            return 2.0 ** self.randint(-30, 30)
        return self.choice([1.0, 0.5, 0.1, *(round(self.uniform(0.002, 0.2), 6) for _ in range(4))])

    def scales(self, least: int) -> dict[str, Any]:
        """Equal ones are the usual case, and give the most ties."""
        pairs = [(self.scale(), least + self.choice([0, 128, self.randrange(256)])) for _ in "xy"]
        return dict(zip(SCALES, pairs[0] + pairs[self.chance(0.5)], strict=True))


def quantized_model(case: Case, x: Array) -> Any:
    """One QLinear node, or three nodes. In channels-last, `x` has its channels last."""
    from onnx import helper, numpy_helper

    attributes = {k: v for k, v in case.attributes.items() if k not in SCALES}
    if case.function.startswith("QDQ"):
        nodes = [
            helper.make_node("DequantizeLinear", ["x", *SCALES[:2]], ["real"]),
            helper.make_node(case.function.removeprefix("QDQ"), ["real"], ["mean"], **attributes),
            helper.make_node("QuantizeLinear", ["mean", *SCALES[2:]], ["y"]),
        ]
    else:
        attributes |= {"domain": "com.microsoft", "channels_last": int(case.channels_last)}
        nodes = [helper.make_node(case.function, ["x", *SCALES], ["y"], **attributes)]
    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    constants = [
        numpy_helper.from_array(np.array(case.attributes[name], dtype), name)
        for name, dtype in zip(SCALES, [np.float32, x.dtype] * 2, strict=True)
    ]
    graph = helper.make_graph(
        nodes,
        "case",
        [helper.make_tensor_value_info("x", kind, x.shape)],
        [helper.make_tensor_value_info("y", kind, None)],
        constants,
    )
    imports = [helper.make_opsetid("", case.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=8)
