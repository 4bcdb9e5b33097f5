"""The pooling and convolution calls of an exported program, with their true arguments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from poolproof import _core
from poolproof._core import Layer
from poolproof._error import Error
from poolproof._programs.formulas import Formula, formula_of, symbols_of

_RELEVANT = re.compile(r"pool|conv(?!er|ex)|roi_?align")
_POOL = re.compile(r"_?((?:adaptive_)?(?:avg|max)_pool[123]d)(?:_with_indices)?")
_CONVOLUTION = re.compile(r"_?convolution|conv(?:_transpose)?[123]d")
_CONVOLUTION_ARGUMENTS = ("stride", "padding", "dilation", "groups", "output_padding")


@dataclass(frozen=True)
class Pad:
    """A Pad of the spatial axes whose only reader is a call."""

    # The begins, then the ends. None if they follow the input's size.
    amounts: tuple[int, ...] | None
    # None for reflection and the like.
    value: float | None
    # Whether it reads the output of a ReLU.
    rectified: bool


@dataclass(frozen=True, eq=False)
class Call:
    """One call. An argument that follows the input's size has its value in the example."""

    node: Any
    function: str
    # The path of the module that makes the call; empty for the root.
    module: str
    # None if it cannot be read, and then `problem` says why.
    layer: Layer | None = None
    problem: str = ""
    input: tuple[int | tuple[int, int], ...] = ()
    example: tuple[int, ...] = ()
    dtype: str = "float32"
    bias: bool = False
    pad: Pad | None = None
    # For a ConvTranspose whose output_padding follows the inputs, its spatial output sizes.
    output_size: tuple[Formula, ...] | None = None

    @property
    def name(self) -> str:
        return self.module or self.function

    @property
    def is_unpooling(self) -> bool:
        return "unpool" in self.function

    @property
    def is_global(self) -> bool:
        layer = self.layer
        return bool(layer and layer.is_adaptive and set(layer.attributes["output_size"]) == {1})

    @property
    def varies(self) -> bool:
        """Whether an axis that the layer slides along is dynamic."""
        rank = self.layer.spatial_rank if self.layer else len(self.input) - 2
        return any(not isinstance(size, int) for size in self.input[-rank:])


def function_of(node: Any) -> str:
    """The name of the operator that a node calls, such as `avg_pool2d`."""
    is_call = node.op == "call_function"
    return str(getattr(node.target, "__name__", "")).partition(".")[0] if is_call else ""


def value_of(argument: Any) -> Any:
    return argument.meta.get("val") if hasattr(argument, "meta") else argument


def subgraphs(node: Any) -> list[Any]:
    """The graphs that a higher-order operator runs: branches, or a block under `no_grad`."""
    owner = node.graph.owning_module
    held: list[Any] = [
        getattr(owner, n.target, None) for n in node.all_input_nodes if n.op == "get_attr"
    ]
    return [part.graph for part in held if hasattr(part, "graph")]


def used_nodes(graph: Any) -> Iterator[Any]:
    """The nodes that the outputs depend on, in their order, each after those of its subgraphs."""
    used = set()
    for node in reversed(graph.nodes):
        if node in used or node.op == "output" or function_of(node).endswith("_"):
            used.update([node, *node.all_input_nodes])
    for node in graph.nodes:
        if node in used:
            for inner in subgraphs(node):
                yield from used_nodes(inner)
            yield node


def user_inputs(program: Any) -> list[Any]:
    """The placeholders of the tensors that a caller gives, in their order."""
    names = set(program.graph_signature.user_inputs)
    return [
        node
        for node in program.graph.nodes
        if node.op == "placeholder" and node.name in names and hasattr(value_of(node), "shape")
    ]


def is_fixed(size: Any) -> bool:
    """Whether a size, or an argument, is a number. The tracer may have pinned a symbol to one."""
    return not hasattr(size, "node") or bool(size.node.expr.is_number)


def example_of(size: Any) -> Any:
    """Without the guard that `int` would add to the program."""
    if isinstance(size, list | tuple):
        return [example_of(each) for each in size]
    if not hasattr(size, "node"):
        return size
    if is_fixed(size):
        return int(size.node.expr)
    return bounds_of(size)[0] if size.node.hint is None else int(size.node.hint)


def bounds_of(size: Any) -> tuple[int, int]:
    bounds, most = size.node.shape_env.bound_sympy(size.node.expr), _core.max_dynamic_extent
    # The tracer takes a dynamic size to be at least 2, but the exported model takes 1 as well.
    low = int(max(bounds.lower, 1))
    return 1 if low <= 2 else low, int(min(bounds.upper, most))


def _arguments(node: Any) -> dict[str, Any]:
    """Those that are given, by name."""
    names = [argument.name for argument in node.target._schema.arguments]
    given = dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
    return {
        name: [value_of(each) for each in value] if isinstance(value, list) else value_of(value)
        for name, value in given.items()
    }


def _pad_before(node: Any, rank: int) -> Pad | None:
    source = node.args[0]
    if function_of(source) not in ("pad", "constant_pad_nd") or len(source.users) != 1:
        return None
    given = _arguments(source)
    pairs = [*given["pad"], *[0] * 2 * rank]
    amounts = pairs[: 2 * rank : 2][::-1] + pairs[1 : 2 * rank : 2][::-1]
    is_plain = all(map(is_fixed, pairs)) and not any(example_of(pairs[2 * rank :]))
    return Pad(
        tuple(example_of(amounts)) if is_plain else None,
        float(given.get("value") or 0) if given.get("mode", "constant") == "constant" else None,
        function_of(source.args[0]) in ("relu", "relu_"),
    )


def _own_sizes(sizes: Sequence[Any], input: Sequence[Any]) -> list[Any]:
    """PyTorch has replaced an output size of None by the input's. This puts it back."""
    return [
        None if not (is_fixed(size) or is_fixed(own)) and size.node.expr == own.node.expr else size
        for size, own in zip(sizes, input[-len(sizes) :], strict=True)
    ]


def _layer(function: str, node: Any, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The library's name for the layer, and its arguments."""
    input, *_ = given.values()
    if pool := _POOL.fullmatch(function):
        arguments = dict([*given.items()][1:])
        if "output_size" in arguments:
            arguments["output_size"] = _own_sizes(arguments["output_size"], input.shape)
        if any(
            function_of(user) == "getitem" and user.args[1] and user.users for user in node.users
        ):
            arguments["return_indices"] = True
        return pool[1], arguments
    if not _CONVOLUTION.fullmatch(function):
        raise Error(f"poolproof has no rules for {function}")
    transposed = given.get("transposed", "transpose" in function)
    arguments = {name: given[name] for name in _CONVOLUTION_ARGUMENTS if name in given}
    if not transposed:
        arguments.pop("output_padding", None)
    arguments["weight"] = [*given["weight"].shape]
    return f"conv{'_transpose' * transposed}{len(arguments['weight']) - 2}d", arguments


def _read(call: Call, symbols: Mapping[Any, Formula]) -> Call:
    node, given = call.node, _arguments(call.node)
    input, *_ = given.values()
    call = replace(
        call,
        input=tuple(
            example_of(size) if is_fixed(size) else bounds_of(size) for size in input.shape
        ),
        example=tuple(example_of(input.shape)),
        bias=given.get("bias") is not None,
    )
    name, arguments = _layer(call.function, node, given)
    if "adaptive" in node.meta.get("torch_fn", [""])[0] and "adaptive" not in name and call.varies:
        raise Error(
            "it is adaptive pooling that a decomposition has frozen at the traced size. Give the "
            "program from before run_decompositions"
        )
    rank = int(name[-2])
    for key, value in arguments.items():
        if all(map(is_fixed, value if isinstance(value, list) else [value])):
            continue
        output = value_of(node).shape[-rank:] if key == "output_padding" else ()
        sizes = [formula_of(size, symbols) for size in output]
        if not sizes or None in sizes:
            raise Error(f"its {key} is computed at run time, which no exported node follows")
        call = replace(call, output_size=tuple(size for size in sizes if size is not None))
    present = {
        key: example_of(value) for key, value in arguments.items() if value not in (None, [])
    }
    return replace(
        call,
        layer=Layer.from_attributes(name, present),
        dtype=_core.parse_dtype(str(input.dtype)),
        pad=_pad_before(node, rank),
    )


def calls_of(program: Any, input_names: Sequence[str] = ()) -> list[Call]:
    """The calls in the order in which they run. Formulas use `input_names` for the inputs."""
    inputs = user_inputs(program)
    names = input_names or [node.name for node in inputs]
    symbols = symbols_of({name: value_of(n).shape for name, n in zip(names, inputs, strict=True)})
    calls = []
    for node in used_nodes(program.graph):
        function = function_of(node)
        if not _RELEVANT.search(function):
            continue
        paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
        call = Call(node, function, paths[-1] if paths else "")
        try:
            calls.append(_read(call, symbols))
        except Error as error:
            calls.append(replace(call, problem=str(error)))
    return calls
