"""A runtime in a process of its own, for the suite and for `verify`."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from typing import Any

from poolproof._error import Error, RunError
from poolproof._runtimes import ADAPTERS
from poolproof._runtimes.models import model_of
from poolproof.conformance import Case

_START_SECONDS = 120.0

# The worker sees the modules that this process sees, and no others.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from poolproof._runtimes.worker import serve; serve(int(sys.argv[1]), sys.argv[2])"
)


class Crash(Exception):
    """The runtime's process died."""


class Hang(Exception):
    """The runtime gave no answer in time."""


class _Worker:
    """One process. It is of no more use once `Crash` or `Hang` was raised."""

    def __init__(self, adapter: str) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        path = [str(entry) for entry in sys.path]
        # A process that dies does not remove its converter's files.
        self._scratch = tempfile.TemporaryDirectory()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), adapter, *path],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"TMPDIR": self._scratch.name},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        self.requests = 0

    def ask(self, request: object, seconds: float) -> tuple[bool, Any]:
        """Sends `request`, unless it is None, and waits for the reply."""
        try:
            if request is not None:
                self.requests += 1
                self._connection.send(request)
            if not self._connection.poll(seconds):
                raise Hang(f"no answer in {seconds:g} s")
            reply: tuple[bool, Any] = self._connection.recv()
        except (EOFError, OSError):
            raise Crash(self._ending()) from None
        return reply

    def stop(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()

    def _ending(self) -> str:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "the process stopped answering"
        if status >= 0:
            return f"the process exited with status {status}"
        return f"the process was killed by signal {-status} ({signal.strsignal(-status)})"


class IsolatedRuntime:
    """Call it with a case. An error that the runtime reports counts as unsupported."""

    def __init__(self, name: str, timeout: float) -> None:
        self._name = name
        self._timeout = timeout
        self._worker: _Worker | None = None
        self.version = ""

    def __enter__(self) -> "IsolatedRuntime":
        self._running_worker()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def __call__(self, case: Case) -> list[Any]:
        if case.layout != "contiguous":
            raise NotImplementedError("an ONNX model has no memory layout")
        model = model_of(case).SerializeToString()
        try:
            outputs = self.run(model, {"x": case.input}, optimize=case.claim.optimize)
        except RunError as error:
            raise NotImplementedError(str(error)) from None
        return [*outputs[0]] if isinstance(outputs[0], tuple) else outputs

    def run(self, model: bytes, feeds: dict[str, Any], *, optimize: bool = True) -> list[Any]:
        """The outputs. From a runtime that computes nothing, each is only a tuple of sizes."""
        answered, reply = self._ask((model, feeds, optimize))
        if not answered:
            raise RunError(reply)
        return list(reply)

    def _ask(self, request: object) -> tuple[bool, Any]:
        worker = self._running_worker()
        try:
            return worker.ask(request, self._timeout)
        except Hang:
            self._stop()
            raise
        except Crash:
            self._stop()
            if worker.requests == 1:
                raise
        # An earlier case may have damaged the heap, so a crash counts only in a fresh process.
        return self._ask(request)

    def _running_worker(self) -> _Worker:
        if self._worker is None:
            self._worker = _Worker(ADAPTERS[self._name].module)
            try:
                started, reply = self._worker.ask(None, _START_SECONDS)
            except (Crash, Hang) as failure:
                started, reply = False, str(failure)
            if not started:
                self._stop()
                install = f"pip install {ADAPTERS[self._name].packages}"
                raise Error(
                    f"the runtime cannot be loaded: {reply}. To install it: {install}", "system"
                )
            self.version = reply
        return self._worker

    def _stop(self) -> None:
        if self._worker is not None:
            self._worker.stop()
            self._worker = None
