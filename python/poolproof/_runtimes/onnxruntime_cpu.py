"""The installed ONNX Runtime's CPU provider, which is imported only when it is needed."""

from pathlib import Path
from typing import Any

from poolproof._error import Error, RunError


def _module() -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise Error("this needs ONNX Runtime: pip install onnxruntime", "system") from None
    return onnxruntime


def version() -> str:
    return str(_module().__version__)


def target() -> str:
    return f"onnxruntime@{version()}"


class Session:
    """A model, from its path or its bytes. Loading and running raise `RunError`."""

    def __init__(self, model: Path | bytes, *, optimize: bool, threads: int = 1) -> None:
        runtime = _module()
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads
        # Sessions take turns, and an idle pool that spins would slow the others down.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = False
        if not optimize:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        source = str(model) if isinstance(model, Path) else model
        try:
            self._session = runtime.InferenceSession(
                source, options, ["CPUExecutionProvider"], enable_fallback=0
            )
        # ONNX Runtime's exceptions have no common base.
        except Exception as error:
            raise RunError(" ".join(str(error).split())) from None

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        try:
            return list(self._session.run(None, feeds))
        except Exception as error:
            raise RunError(" ".join(str(error).split())) from None


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    return Session(model, optimize=optimize).run(feeds)
