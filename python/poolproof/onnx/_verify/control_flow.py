"""Runs If, Loop and Scan, for the reference to reach the layers inside them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import NodeProto

from poolproof._error import Error
from poolproof.onnx._io.graph import attribute, branch_taken, is_op, node_name

# Runs one of the node's subgraphs on its inputs.
RunSubgraph = Callable[[int, list[Any]], list[Any]]


def _stacked(rows: list[list[Any]], count: int) -> list[Any]:
    """Each output's values from all iterations, along a new first axis."""
    return [
        np.stack([row[i] for row in rows]) if rows else np.zeros(0, np.float32)
        for i in range(count)
    ]


def _loop(node: NodeProto, inputs: list[Any], run: RunSubgraph) -> list[Any]:
    trips, condition, *state = inputs
    goes_on = condition is None or bool(condition.item())
    rows: list[list[Any]] = []
    while goes_on and (trips is None or len(rows) < trips.item()):
        again, *results = run(0, [np.array(len(rows), np.int64), np.array(True), *state])
        goes_on = bool(again.item())
        state = results[: len(state)]
        rows.append(results[len(state) :])
    return state + _stacked(rows, len(node.output) - len(state))


def _scan(node: NodeProto, inputs: list[Any], run: RunSubgraph) -> list[Any]:
    def setting(name: str, i: int) -> int:
        return int((attribute(node, name) or [0] * (i + 1))[i])

    kept = len(inputs) - attribute(node, "num_scan_inputs")
    sequences = [
        np.moveaxis(array, setting("scan_input_axes", i), 0)[
            :: -1 if setting("scan_input_directions", i) else 1
        ]
        for i, array in enumerate(inputs[kept:])
    ]
    state, rows = inputs[:kept], []
    for pieces in zip(*sequences, strict=False):
        results = run(0, state + [np.array(piece, order="C") for piece in pieces])
        state = results[:kept]
        rows.append(results[kept:])
    return state + [
        np.moveaxis(
            array[:: -1 if setting("scan_output_directions", i) else 1],
            0,
            setting("scan_output_axes", i),
        )
        for i, array in enumerate(_stacked(rows, len(node.output) - kept))
    ]


def run_control_flow(node: NodeProto, inputs: list[Any], run: RunSubgraph) -> list[Any]:
    """The node's outputs. An input that is left out is None."""
    try:
        if is_op(node, "If"):
            return run(branch_taken(node, bool(inputs[0].item())), [])
        if is_op(node, "Loop"):
            return _loop(node, inputs, run)
        if is_op(node, "Scan"):
            return _scan(node, inputs, run)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Error(f"node '{node_name(node)}' cannot be run: {error}") from error
    raise Error(
        f"node '{node_name(node)}' has layers inside {node.op_type}, which the reference cannot "
        "run; verify against PyTorch",
        "unsupported",
    )
