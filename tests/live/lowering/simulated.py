"""A back end that has a random description and no more, simulated with PyTorch.

It covers what none of the real libraries has, such as ceil mode and even pads.
"""

import json

import numpy as np
import poolproof
import torch
import torch.nn.functional as F

from lowering import folded

_POOLS, _CONVOLUTIONS = ["AveragePool", "MaxPool"], ["Conv", "ConvTranspose"]
_OTHERS = "Add Concat Div Gather Mul Pad ReduceMax ReduceMean ReduceSum Reshape Slice"
description = {}


def choose(rng):
    """Becomes another back end, and returns its description."""

    def some(values):
        return [value for value in values if rng.random() < 0.7]

    while True:
        description.update(
            format_version=1,
            name="simulated",
            operators=_POOLS + _CONVOLUTIONS + some(_OTHERS.split()),
            ranks=some([1, 2, 3]),
            rounding=some(["floor", "ceil"]),
            last_window=rng.choice(["dropped", "kept", "dropped_if_padded"]),
            pads=rng.choice(["explicit", "even", "even", "same_valid"]),
            divisors=some(["input", "padded", "kernel"]),
            dilations=some(_POOLS + _CONVOLUTIONS),
            groups=some(_CONVOLUTIONS),
            output_padding=rng.random() < 0.5,
            pad_any_value=rng.random() < 0.7,
        )
        try:
            return poolproof.Target(json.dumps(description))
        except poolproof.Error:
            continue


def _pad(x, begins, ends, value=0.0):
    pairs = reversed([*zip(begins, ends, strict=True)])
    return F.pad(x, [int(amount) for pair in pairs for amount in pair], value=value)


def _pool(op_type, p, x):
    assert p.rounding in description["rounding"]
    last, more, sizes = description["last_window"], [], x.shape[2:]
    drops = last == "dropped" or (last != "kept" and any([*p.pads_begin, *p.pads_end]))
    along = zip(sizes, p.kernel, p.strides, p.dilations, p.pads_begin, p.pads_end, strict=True)
    for n, k, s, d, b, e in along:
        slack = n + b + e - (k - 1) * d - 1
        steps = slack // s if p.rounding == "floor" else -(-slack // s)
        steps -= p.rounding == "ceil" and drops and steps * s >= n + b
        more.append(steps * s - slack)

    def windows(values, padding, beyond):
        padded = _pad(values, p.pads_begin, p.pads_end, padding)
        padded = _pad(padded, [0] * len(more), more, beyond)
        for i, (k, s, d) in enumerate(zip(p.kernel, p.strides, p.dilations, strict=True)):
            padded = padded.unfold(2 + i, (k - 1) * d + 1, s)[..., ::d]
        return padded.flatten(x.ndim)

    if op_type == "MaxPool":
        return windows(x, -np.inf, -np.inf).amax(-1)
    assert p.divisor in description["divisors"]
    counts = windows(torch.ones_like(x), p.divisor != "input", p.divisor == "kernel")
    return windows(x, 0, 0).sum(-1) / counts.sum(-1)


def layer(op_type, p, *arrays):
    x, *weights = map(torch.from_numpy, arrays)
    rank = x.ndim - 2
    assert rank in description["ranks"]
    assert op_type in description["dilations"] or max(p.dilations) == 1
    assert op_type in description["groups"] or p.groups == 1
    assert description["output_padding"] or not any(p.output_padding)
    assert description["pads"] != "even" or p.pads_begin == p.pads_end
    assert (description["pads"] == "same_valid") == (p.padding != "explicit")
    if op_type in _POOLS:
        return _pool(op_type, p, x).numpy()
    settings = {"stride": p.strides, "dilation": p.dilations, "groups": p.groups}
    if op_type == "Conv":
        padded = _pad(x, p.pads_begin, p.pads_end)
        return getattr(F, f"conv{rank}d")(padded, *weights, **settings).numpy()
    full = getattr(F, f"conv_transpose{rank}d")(x, weights[0], **settings)
    full = _pad(full, [0] * rank, p.output_padding)
    y = _pad(full, np.negative(p.pads_begin), np.negative(p.pads_end))
    return (y + weights[1].reshape(-1, *[1] * rank) if weights[1:] else y).numpy()


def other(op_type, settings, arrays, shape):
    assert op_type in description["operators"] or arrays[0].shape == shape
    if op_type == "Pad":
        is_plain = settings["value"] == 0 and not any(
            settings["begins"][:-2] + settings["ends"][:-2]
        )
        assert is_plain or description["pad_any_value"]
    if op_type in ("Pad", "Slice", "Reshape"):
        return folded(op_type, settings, arrays, shape)
    if op_type.startswith("Reduce"):
        return getattr(np, op_type[6:].lower())(arrays[0], tuple(settings["axes"])).reshape(shape)
    if op_type == "Gather":
        return np.take(*arrays, settings["axis"])
    if op_type == "Concat":
        return np.concatenate(arrays, settings["axis"])
    return {"Add": np.add, "Mul": np.multiply, "Div": np.divide}[op_type](*arrays)
