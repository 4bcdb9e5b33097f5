"""Tells layers apart by where they stand in a graph, since exporters and simplifiers rename all.

A view describes each layer by one thing, such as the weights of the nearest convolutions before it.
It is trusted only if every description in the file also occurs in the program. A tool that changed
what a view looks at thus costs that view, and leaves more candidates.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

_ROWS = 16


@dataclass(eq=False)
class Vertex:
    """An operation of either graph, and those whose values it reads. Sizes do not count."""

    reads: list["Vertex"] = field(default_factory=list)
    kind: Literal["other", "end", "conv", "pool", "global", "concat"] = "other"
    # For an input or output its position; for a convolution its weight's shape.
    shape: Hashable = None
    weights: Hashable = None


View = dict[Vertex, Hashable]


def fingerprint(weight: Any, transposed: bool) -> Hashable:
    """Where each output channel's largest weight is, which a folded BatchNorm leaves alone."""
    rows = np.moveaxis(weight, int(transposed), 0)[:_ROWS]
    return tuple(np.abs(rows.reshape(len(rows), -1)).argmax(axis=1).tolist())


def _readers(graph: Sequence[Vertex]) -> dict[Vertex, list[Vertex]]:
    readers: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in graph}
    for vertex in graph:
        for source in vertex.reads:
            readers[source].append(vertex)
    return readers


def _nearest(order: Sequence[Vertex], links: Callable[[Vertex], list[Vertex]], label: str) -> View:
    """The labels of the first convolutions, inputs or outputs in one direction."""
    found: dict[Vertex, frozenset[Hashable]] = {}
    for vertex in order:
        found[vertex] = frozenset().union(
            *(
                {(link.shape, getattr(link, label))}
                if link.kind in ("conv", "end")
                else found[link]
                for link in links(vertex)
            )
        )
    return dict(found)


def _depth(graph: Sequence[Vertex], kinds: tuple[str, ...]) -> View:
    """The most layers on a way from the inputs, of how many in all."""
    depths: dict[Vertex, int] = {}
    for vertex in graph:
        depths[vertex] = max((depths[v] + (v.kind in kinds) for v in vertex.reads), default=0)
    count = sum(vertex.kind in kinds for vertex in graph)
    return {vertex: (depth, count) for vertex, depth in depths.items()}


def _places(graph: Sequence[Vertex], readers: dict[Vertex, list[Vertex]]) -> View:
    """Where a value goes in the first concatenations that it reaches."""
    places: dict[Vertex, frozenset[Hashable]] = {}
    for vertex in reversed(graph):
        places[vertex] = frozenset().union(
            *(
                {(reader.reads.index(vertex), len(reader.reads))}
                if reader.kind == "concat"
                else places[reader]
                for reader in readers[vertex]
            )
        )
    return dict(places)


def _views(graph: Sequence[Vertex]) -> Iterator[View]:
    readers = _readers(graph)
    yield {vertex: vertex.weights for vertex in graph}
    for label in ("shape", "weights"):
        yield _nearest(graph, lambda vertex: vertex.reads, label)
        yield _nearest(graph[::-1], readers.__getitem__, label)
    yield _depth(graph, ("conv",))
    yield _depth(graph, ("conv", "pool"))
    yield _places(graph, readers)


def signatures(file: Sequence[Vertex], program: Sequence[Vertex]) -> View:
    """For the vertices of both graphs, which are in running order, what the trusted views say."""

    def described(view: View, graph: Sequence[Vertex], kinds: tuple[str, ...]) -> set[Hashable]:
        return {(vertex.shape, view[vertex]) for vertex in graph if vertex.kind in kinds}

    trusted = [
        ours | theirs
        for ours, theirs in zip(_views(file), _views(program), strict=True)
        if described(ours, file, ("conv", "pool"))
        # A global pool can be exported as a sliding one, or as no pool at all.
        <= described(theirs, program, ("conv", "pool", "global"))
    ]
    return {vertex: tuple(view[vertex] for view in trusted) for vertex in (*file, *program)}
