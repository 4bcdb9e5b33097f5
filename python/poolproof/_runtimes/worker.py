"""The process in which a runtime runs. It imports the adapter, and then serves requests."""

import importlib
import resource
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any

_KEPT = 200


def _reason(error: BaseException) -> str:
    """One line. Some runtimes put the cause before a long listing, and some after it."""
    # An extension's own message can lie behind Python's complaint about it.
    error = error.__cause__ or error if isinstance(error, SystemError) else error
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= 2 * _KEPT else f"{text[:_KEPT]} ... {text[-_KEPT:]}"


def _answer(adapter: ModuleType, model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    if hasattr(adapter, "run"):
        return [*adapter.run(model, feeds, optimize)]
    return [*map(tuple, adapter.build(model, {name: x.shape for name, x in feeds.items()}))]


def serve(descriptor: int, adapter_name: str) -> None:
    """Sends the version first. Each reply is `(True, value)` or `(False, reason)`."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection = Connection(descriptor)
    try:
        adapter = importlib.import_module(adapter_name)
        connection.send((True, adapter.version()))
    except Exception as error:
        connection.send((False, _reason(error)))
        return
    while True:
        try:
            request = connection.recv()
        except EOFError:
            return
        try:
            connection.send((True, _answer(adapter, *request)))
        except Exception as error:
            connection.send((False, _reason(error)))
