"""The installed ONNX Runtime, which is imported only when it is needed."""

from pathlib import Path
from typing import Any

from onnx import ModelProto

from poolproof._error import Error
from poolproof._kernels import get_num_threads


class RunError(Exception):
    """A model did not load, or did not run on one input."""


def module() -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise Error("this needs ONNX Runtime: pip install onnxruntime", "system") from None
    return onnxruntime


class Session:
    """A model on the CPU provider."""

    def __init__(
        self, model: Path | ModelProto, *, optimize: bool, threads: int | None = None
    ) -> None:
        runtime = module()
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or get_num_threads()
        # The two sides take turns, and an idle pool that spins would slow the other down.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = False
        if not optimize:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        source = str(model) if isinstance(model, Path) else model.SerializeToString()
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
