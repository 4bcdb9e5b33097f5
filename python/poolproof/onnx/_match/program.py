"""The exported program for a model, with the model's dynamic axes."""

from collections.abc import Iterator
from typing import Any

from onnx import helper

from poolproof._error import Error
from poolproof._programs.calls import is_fixed, user_inputs, value_of
from poolproof._programs.tracing import import_torch, is_program, trace
from poolproof.onnx._io.file import Model
from poolproof.onnx._shapes.inputs import Inputs, fed_inputs

# A trace needs some size that the module takes. No memory of that size is touched.
_EXAMPLE_SIZES = (256, 224, 64, 513, 16_000)
_EXAMPLE_BATCH = 2


def _examples(inputs: Inputs) -> Iterator[dict[str, int]]:
    batches = {axes[0] for axes in inputs.axes.values() if axes and len(axes) > 1}
    seen = []
    for wanted in _EXAMPLE_SIZES:
        sizes = {
            name: min(max(_EXAMPLE_BATCH if name in batches else wanted, low), high)
            for name, (low, high) in inputs.ranges.items()
        }
        if sizes not in seen:
            seen.append(sizes)
            yield sizes


def traced(module: Any, model: Model, inputs: Inputs, sizes: dict[str, int]) -> Any:
    torch = import_torch()
    stored = [*module.parameters(), *module.buffers()] if hasattr(module, "buffers") else []
    real = next((tensor.dtype for tensor in stored if tensor.is_floating_point()), None)
    args, shapes = [], torch.export.ShapesCollection()
    for entry in fed_inputs(model.proto.graph):
        axes = inputs.axes[entry.name]
        if axes is None:
            raise Error(f"the rank of input '{entry.name}' is not known; give its shape")
        dtype = helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
        tensor = torch.empty(
            [sizes[axis] if isinstance(axis, str) else axis for axis in axes],
            # A file may have been converted to a narrower type than the module's.
            dtype=real if real and dtype.kind == "f" else getattr(torch, dtype.name),
            device=stored[0].device if stored else None,
        )
        dynamic = (i for i, axis in enumerate(axes) if axis in inputs.dynamic)
        shapes[tensor] = dict.fromkeys(dynamic, torch.export.Dim.AUTO)
        args.append(tensor)
    return trace(module, args, dynamic_shapes=shapes)


def program_for(against: Any, model: Model, inputs: Inputs) -> Any:
    """`against` itself, or the trace of a module that gets the model's inputs in their order."""
    failures = []
    for sizes in () if is_program(against) else _examples(inputs):
        try:
            against = traced(against, model, inputs, sizes)
            break
        except Error as error:
            failures.append(error)
    if not is_program(against):
        raise Error(
            f"{failures[0]}. An ExportedProgram with your own example inputs will do too",
            failures[0].kind,
            attribute="against",
        )
    ours = [None if axes is None else len(axes) for axes in inputs.axes.values()]
    theirs = [len(value_of(node).shape) for node in user_inputs(against)]
    if len(ours) != len(theirs) or any(
        a not in (None, b) for a, b in zip(ours, theirs, strict=True)
    ):
        raise Error(
            f"its inputs have the ranks {ours}, but those of the program {theirs}",
            attribute="against",
        )
    return against


def pinned_axes(program: Any, inputs: Inputs) -> list[tuple[str, int]]:
    """The inputs' axes at which the model takes other sizes than the program's one."""
    return [
        (name, i)
        for (name, axes), node in zip(inputs.axes.items(), user_inputs(program), strict=True)
        for i, (axis, size) in enumerate(zip(axes or (), value_of(node).shape, strict=False))
        if is_fixed(size)
        and (inputs.ranges[axis] if isinstance(axis, str) else (axis, axis)) != (int(size),) * 2
    ]
