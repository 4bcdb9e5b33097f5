"""What a deployment does to a model: quantising, optimising, simplifying and halving."""

import tempfile
from pathlib import Path

import onnx
import onnxsim
import onnxslim
from graph_oracle import open_session
from onnxruntime import quantization
from onnxruntime.transformers import float16


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, arrays):
        self.feeds = iter({"x": x} for x in arrays)

    def get_next(self):
        return next(self.feeds, None)


def copy_of(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def quantized(model, arrays, form="QDQ", unsigned=False):
    """ONNX Runtime's `quantize_static`, as QDQ or QOperator."""
    kinds = quantization.QuantType
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "float.onnx"), Path(folder, "quantized.onnx")
        onnx.save(model, source)
        quantization.quantize_static(
            source,
            result,
            Calibration(arrays),
            quantization.QuantFormat[form],
            activation_type=kinds.QUInt8 if unsigned else kinds.QInt8,
            # Without it, products saturate on a CPU that lacks VNNI.
            reduce_range=True,
        )
        return onnx.load(result)


def optimized(model, level):
    with tempfile.TemporaryDirectory() as folder:
        open_session(model, level=level, save_to=Path(folder, "saved.onnx"))
        return onnx.load(Path(folder, "saved.onnx"))


def simplified(model):
    return onnxsim.simplify(copy_of(model))[0]


def slimmed(model):
    return onnxslim.slim(copy_of(model))


def halved(model):
    return float16.convert_float_to_float16(copy_of(model), keep_io_types=True)
