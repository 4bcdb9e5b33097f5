"""The process in which a runtime runs. It imports the adapter, and then serves requests."""

import importlib
import resource
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any

_LONGEST_REASON = 300


def _reason(error: BaseException) -> str:
    """One line. Runtimes put their call stack first and the cause last."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= _LONGEST_REASON else "..." + text[-_LONGEST_REASON:]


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
