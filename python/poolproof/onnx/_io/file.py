"""Reads a model, and says what is wrong with a file that is not one."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from poolproof import _core
from poolproof._error import Error
from poolproof.onnx._io.graph import is_standard, opsets
from poolproof.onnx._io.limits import MAX_NESTING, check_limits
from poolproof.onnx._io.tensors import check_tensors, inlined, stored_tensors

PathLike = str | os.PathLike[str]
ModelLike = PathLike | ModelProto

# Protocol Buffers' own limit. Larger models keep their weights in external files.
MAX_FILE_BYTES = 2**31 - 1

_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as a PyTorch checkpoint",
    b"version https://git-lfs": "a Git LFS pointer; fetch the file with `git lfs pull`",
    b"\x93NUMPY": "a NumPy array",
    b"\x1f\x8b": "a gzip archive",
}
_ORT_IDENTIFIER = b"ORTM"
_VARINT, _DELIMITED = 0, 2


@dataclass(frozen=True)
class Model:
    """A model that is whole and within the limits. Its external data stays on disk."""

    proto: ModelProto
    path: Path | None
    external_files: tuple[str, ...] = ()

    @property
    def opsets(self) -> dict[str, int]:
        """A model whose graph has no standard operator need not import ONNX's own domain."""
        imports = [entry for f in self.proto.functions for entry in f.opset_import]
        return {"": opsets(imports).get("", _core.default_opset)} | opsets(self.proto.opset_import)

    @property
    def opset(self) -> int:
        return self.opsets[""]

    def with_weights(self) -> ModelProto:
        """The model with its external data read into it."""
        if not self.external_files:
            return self.proto
        whole = ModelProto()
        whole.CopyFrom(self.proto)
        for tensor in stored_tensors(whole):
            if tensor.data_location == TensorProto.EXTERNAL:
                tensor.CopyFrom(inlined(tensor, self.path))
        return whole

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Starts the message of any `Error` with the model's name."""
        try:
            yield
        except Error as error:
            name = f"'{self.path}'" if self.path else "the model"
            raise Error(f"{name}: {error}", error.kind, error.cause_id, error.attribute) from None


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it: past the end if it is cut short."""
    value = 0
    for count, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, position + count + 1
    return value, position + 11


def _why_unreadable(data: bytes) -> str:
    """Follows the top-level fields, which tell a cut-off model from another kind of file."""
    for magic, description in _OTHER_FORMATS.items():
        if data.startswith(magic):
            return f"is not an ONNX model, but {description}"
    fields = ModelProto.DESCRIPTOR.fields_by_number
    position = 0
    # Writers put ir_version first, and a model has few other fields at this level.
    for _ in range(10_000 if data.startswith(b"\x08") else 0):
        tag, position = _varint(data, position)
        if position <= len(data) and (
            tag >> 3 not in fields or tag & 7 not in (_VARINT, _DELIMITED)
        ):
            break
        number, position = _varint(data, position)
        if tag & 7 == _DELIMITED:
            position += number
        if position > len(data):
            return f"is truncated: it ends after {len(data)} bytes, in the middle of the model"
        if position == len(data):
            return f"is damaged, or its subgraphs are nested more than {MAX_NESTING} deep"
    return "is not an ONNX model"


def _read(path: Path) -> ModelProto:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Error(f"'{path}' is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise Error(f"'{path}' is not an ONNX model, which has less than 2 GiB", "unsupported")
        with path.open("rb") as file:
            # A large file of another kind is refused by its first bytes.
            start = file.read(64)
            if start[4:8] == _ORT_IDENTIFIER:
                raise Error(
                    f"'{path}' is not an ONNX model, but in ONNX Runtime's .ort format; give the "
                    ".onnx file that it was converted from"
                )
            if start and start[0] >> 3 not in ModelProto.DESCRIPTOR.fields_by_number:
                raise Error(f"'{path}' {_why_unreadable(start)}")
            file.seek(0)
            data = file.read()
    except OSError as error:
        raise Error(f"'{path}' cannot be read: {error.strerror}", "system") from None
    if not data:
        raise Error(f"'{path}' is empty, not an ONNX model")
    try:
        model: ModelProto = ModelProto.FromString(data)
    except DecodeError:
        raise Error(f"'{path}' {_why_unreadable(data)}") from None
    return model


def _check_text(message: Any) -> None:
    """Protocol Buffers hands over text that is not UTF-8 as bytes, which no reader expects."""
    for field, value in message.ListFields():
        if field.type not in (field.TYPE_STRING, field.TYPE_MESSAGE):
            continue
        single = isinstance(value, str | bytes) or hasattr(value, "ListFields")
        for item in [value] if single else value:
            if field.type == field.TYPE_MESSAGE:
                _check_text(item)
            elif isinstance(item, bytes) and field.name != "doc_string":
                raise Error(f"it is damaged: the {field.name} {item[:60]!r} is not UTF-8")


def load(source: ModelLike) -> Model:
    """Reads a model from a path, or takes one from memory, and checks that it is whole."""
    if isinstance(source, ModelProto):
        proto, path = source, None
    else:
        path = Path(source)
        proto = _read(path)
    with Model(proto, path).blamed():
        if not proto.HasField("graph"):
            raise Error("it has no graph, so it is truncated or not an ONNX model")
        opset, imports = Model(proto, path).opset, opsets(proto.opset_import)
        if not imports or ("" not in imports and any(map(is_standard, proto.graph.node))):
            raise Error("it names no opset for ONNX's operators, so it may be truncated")
        if not 1 <= opset < 10_000:
            raise Error(f"its opset is {opset}, which does not exist")
        check_limits(proto)
        _check_text(proto)
        return Model(proto, path, tuple(check_tensors(proto, path)))
