"""LiteRT's built-in kernels, on a model of one operator."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from lowering import output_sizes


def _table(kind, **fields):
    made = getattr(schema, kind + "T")()
    vars(made).update(fields)
    return made


def _run(operator, arrays, kind=None, **options):
    """The first float array is the input, and the others are constants."""
    types = {"float32": schema.TensorType.FLOAT32, "int32": schema.TensorType.INT32}
    fed = next(i for i, array in enumerate(arrays) if array.dtype == np.float32)
    fed = 2 if operator == "TRANSPOSE_CONV" else fed
    buffers = [_table("Buffer", data=np.frombuffer(a.tobytes(), np.uint8)) for a in arrays]
    tensors = [
        _table("Tensor", shape=[*a.shape], type=types[a.dtype.name], buffer=(i + 1) * (i != fed))
        for i, a in enumerate(arrays)
    ]
    code, last = getattr(schema.BuiltinOperator, operator), len(arrays)
    node = _table("Operator", inputs=[*range(last)], outputs=[last])
    if kind:
        node.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        node.builtinOptions = _table(kind, **options)
    tensors.append(_table("Tensor", shape=[], type=types["float32"]))
    graph = _table("SubGraph", tensors=tensors, operators=[node], inputs=[fed], outputs=[last])
    codes = [_table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))]
    model = _table(
        "Model",
        version=3,
        buffers=[_table("Buffer"), *buffers],
        operatorCodes=codes,
        subgraphs=[graph],
    )
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(
        model_content=bytes(builder.Output()),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(fed, np.ascontiguousarray(arrays[fed]))
    interpreter.invoke()
    return interpreter.get_tensor(last)


def layer(op_type, p, x, w=None, b=None):
    last = x.transpose(0, 2, 3, 1)
    options = {"padding": getattr(schema.Padding, p.padding.upper())}
    options["strideH"], options["strideW"] = p.strides
    if op_type == "Conv":
        options["dilationHFactor"], options["dilationWFactor"] = p.dilations
        bias = np.zeros(len(w), np.float32) if b is None else b
        y = _run("CONV_2D", [last, w.transpose(0, 2, 3, 1), bias], "Conv2DOptions", **options)
    elif op_type == "ConvTranspose":
        shape = np.int32([len(x), *output_sizes(op_type, p, x), w.shape[1]])
        arrays = [shape, w.transpose(1, 2, 3, 0), last, *([] if b is None else [b])]
        y = _run("TRANSPOSE_CONV", arrays, "TransposeConvOptions", **options)
    else:
        options["filterHeight"], options["filterWidth"] = p.kernel
        operator = "MAX_POOL_2D" if op_type == "MaxPool" else "AVERAGE_POOL_2D"
        y = _run(operator, [last], "Pool2DOptions", **options)
    return y.transpose(0, 3, 1, 2)


def other(op_type, settings, arrays, shape):
    x = arrays[0]
    if op_type == "Reshape":
        return _run("RESHAPE", [x, np.int32(shape)])
    if op_type == "Slice":
        return _run("SLICE", [x, np.int32(settings["starts"]), np.int32(shape)])
    if op_type == "Pad":
        pads = np.int32([settings["begins"], settings["ends"]]).T
        return _run("PADV2", [x, pads, np.float32([settings["value"]])])
    if op_type == "Gather":
        return _run("GATHER", [x, np.int32(arrays[1])], "GatherOptions", axis=settings["axis"])
    if op_type == "Concat":
        return _run("CONCATENATION", arrays, "ConcatenationOptions", axis=settings["axis"])
    if op_type.startswith("Reduce"):
        operator = {"ReduceMax": "REDUCE_MAX", "ReduceMean": "MEAN", "ReduceSum": "SUM"}[op_type]
        arrays = [x, np.int32(settings["axes"])]
        return _run(operator, arrays, "ReducerOptions", keepDims=len(shape) == x.ndim)
    return _run(op_type.upper(), arrays, op_type + "Options")
