"""A case's tensors and the digest of a result. tests/recorded/tensors.cpp does the same in C++."""

import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from cases import Case, shape_text
from numpy.typing import NDArray

Array = NDArray[Any]

MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}
SAMPLES = 16


class Inputs(NamedTuple):
    x: Array
    weight: Array | None
    bias: Array | None
    indices: Array | None = None


def numpy_type(dtype: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def noise(seed: int, count: int) -> Array:
    """The first outputs of SplitMix64."""
    z = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15 + seed
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return np.asarray(z ^ (z >> 31))


def float_bits(letter: str, dtype: str, z: Array) -> Any:
    mantissa_bits = MANTISSA_BITS[dtype]
    minus = 1 << (8 * numpy_type(dtype).itemsize - 1)
    infinity = minus - (1 << mantissa_bits)
    fixed = {"Z": minus, "I": infinity, "i": minus | infinity, "m": minus | (infinity - 1)}
    fixed["N"] = infinity | (1 << (mantissa_bits - 1))
    if letter in fixed:
        return fixed[letter]
    sign = ((z >> 8) & 1) * minus
    mantissa = z >> (64 - mantissa_bits)
    if letter == "r":
        exponent = (infinity >> (mantissa_bits + 1)) - 4 + ((z >> 9) & 7)
        return sign | (exponent << mantissa_bits) | mantissa
    return sign | {"z": 0, "t": 1, "s": mantissa, "M": infinity - 1}[letter]


def elements(letter: str, dtype: str, z: Array) -> Array:
    """What each element is if it draws `letter`."""
    kind = numpy_type(dtype)
    if letter == "c":
        return np.arange(1, z.size + 1).astype(kind)
    if letter == "w":
        reach = 2 if kind.itemsize == 2 else 8
        return (((z >> 8) % (2 * reach + 1)).astype(np.int64) - reach).astype(kind)
    if dtype in MANTISSA_BITS:
        bits = np.empty(z.size, f"u{kind.itemsize}")
        bits[:] = float_bits(letter, dtype, z)
        return bits.view(kind)
    if letter == "m":
        return np.full(z.size, np.iinfo(kind).min, kind)
    return (z.view(np.int64) >> 16).astype(kind)


def fill(case: Case, shape: Sequence[int], stream: int) -> Array:
    z = noise(case.seed + stream, math.prod(shape))
    values = elements(case.palette[0], case.dtype, z)
    others = set(case.palette) - {case.palette[0]}
    if others:
        slots = z & 255 if case.seed else np.arange(z.size)
        drawn = np.frombuffer(case.palette.encode(), np.uint8)[slots % len(case.palette)]
        for letter in others:
            np.copyto(values, elements(letter, case.dtype, z), where=drawn == ord(letter))
    return values.reshape(shape)


def make_inputs(case: Case) -> Inputs:
    x = fill(case, case.shape, 0)
    if case.index_limit:
        indices = (noise(case.seed + 1, x.size) >> 8) % case.index_limit
        return Inputs(x, None, None, indices.astype(np.int64).reshape(x.shape))
    weight = case.attributes.get("weight")
    if weight is None:
        return Inputs(x, None, None)
    groups = case.attributes.get("groups", case.attributes.get("group", 1))
    channels = weight[1] * groups if case.is_transposed else weight[0]
    return Inputs(x, fill(case, weight, 1), fill(case, [channels], 2) if case.bias else None)


def digest(values: Array, *, signed_zeros: bool = True) -> str:
    """The CRC-32 of the elements as 64-bit numbers, with every NaN alike."""
    if values.dtype.kind in "iu":
        wide = values.astype("<i8", order="C")
    else:
        wide = values.astype("<f8", order="C")
        wide[np.isnan(wide)] = math.nan
        if not signed_zeros:
            wide += 0.0
    return f"{zlib.crc32(wide.tobytes()):08x}"


def summarise(case: Case, outputs: Sequence[Array]) -> str:
    """A result that is promised up to rounding, as a line of a recording."""
    y = outputs[0].astype(np.float64).reshape(-1)
    lowest = float(np.finfo(np.float32).min)
    if "i" in case.palette:
        y[y <= -(2.0**24)] = -math.inf
    is_ordinary = np.abs(y) < -lowest
    z = noise(0, y.size)
    terms = (1 + (z >> 56) / 256) * np.where(z & 1, -1, 1) * np.where(is_ordinary, y, 0)
    words = [shape_text(outputs[0].shape), f"~{np.sum(terms):.9g}"]
    words.append(digest(np.where(is_ordinary, 0, y)) if not is_ordinary.all() else "-")
    words += [digest(indices.astype(np.int64)) for indices in outputs[1:]]
    if outputs[0].ndim == 5:
        # In 3-D, there are runtimes that get only the first image or group right.
        words.append(f"^{np.sum(terms[: math.prod(outputs[0].shape[2:])]):.9g}")
    return " ".join(words)


def describe(case: Case, outputs: Sequence[Array]) -> str:
    """A result as a line of a recording."""
    y = outputs[0]
    words = [shape_text(y.shape)]
    is_convolution = "weight" in case.attributes
    if case.is_lp:
        count = min(SAMPLES, y.size)
        backwards = y.reshape(-1)[::-1]
        digits = ".17g" if case.dtype == "float64" else ".9g"
        words += [format(float(backwards[i * y.size // count]), digits) for i in range(count)]
    elif is_convolution and "r" in case.palette:
        count = min(SAMPLES, y.size)
        flat = y.reshape(-1)
        words += [repr(float(flat[i * y.size // count])) for i in range(count)]
    else:
        with np.errstate(invalid="ignore"):
            words += [digest(output, signed_zeros=not is_convolution) for output in outputs]
    return " ".join(words)
