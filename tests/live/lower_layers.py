"""Lowers random PyTorch layers for a shipped description, and runs them on the real library."""

import argparse
import importlib
import random
import re
import sys
from collections import Counter

import lowering
import numpy as np
import poolproof
import torch
from poolproof.rewrite import NoRewriteError, rewrite


def draw(rng):
    """A function's name, its keyword arguments, and the shapes of its tensors."""
    rank = rng.choices((1, 2, 3), (2, 6, 2))[0]

    def axes(*choices):
        return (
            tuple(rng.choices(choices, k=rank))
            if rng.random() < 0.6
            else (rng.choice(choices),) * rank
        )

    kinds = (
        "avg_pool",
        "max_pool",
        "adaptive_avg_pool",
        "adaptive_max_pool",
        "conv",
        "conv_transpose",
    )
    kind = rng.choices(kinds, (5, 4, 2, 1, 2, 4))[0]
    sizes = [rng.randint(1, (40, 20, 8)[rank - 1]) for _ in range(rank)]
    batch, kernel = rng.randint(1, 2), axes(1, 2, 2, 3, 3, 4, 5)
    shapes = [(batch, rng.choice((1, 2, 3, 8, 17)), *sizes)]
    arguments = {
        "stride": axes(1, 2, 2, 3),
        "padding": tuple(rng.randint(0, k // 2) for k in kernel),
    }
    if kind in ("max_pool", "conv", "conv_transpose") and rng.random() < 0.25:
        arguments["dilation"] = axes(1, 2, 3)
    if kind.startswith("adaptive"):
        arguments = {"output_size": axes(1, 1, 2, 3, 6, 7)}
    elif kind.endswith("pool"):
        arguments |= {"kernel_size": kernel, "ceil_mode": rng.random() < 0.5}
    else:
        groups, inputs, outputs = rng.choice((1, 1, 1, 2, 4)), rng.randint(1, 3), rng.randint(1, 3)
        channels = (groups * outputs, inputs) if kind == "conv" else (groups * inputs, outputs)
        shapes = [(batch, groups * inputs, *sizes), (*channels, *kernel), (groups * outputs,)]
        shapes = shapes[: rng.randint(2, 3)]
        arguments["groups"] = groups
    if kind == "conv_transpose":
        arguments["output_padding"] = tuple(map(rng.randrange, arguments["stride"]))
    if kind == "avg_pool":
        arguments["count_include_pad"] = rng.random() < 0.5
        arguments |= {"divisor_override": 3} if rank > 1 and rng.random() < 0.1 else {}
    return f"{kind}{rank}d", arguments, shapes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    library = importlib.import_module(f"lowering.{options.name}")
    rng, tally, reasons = random.Random(options.seed), Counter(), Counter()
    torch.manual_seed(options.seed)
    while tally.total() < options.count:
        function, arguments, shapes = draw(rng)
        tensors = [torch.randn(shape) for shape in shapes]
        try:
            expected = getattr(torch.nn.functional, function)(*tensors, **arguments).numpy()
        except RuntimeError:
            continue
        weight = {"weight": shapes[1]} if shapes[1:] else {}
        layer = poolproof.Layer.from_attributes(function, arguments | weight)
        if not expected.size:
            continue
        target = library.choose(rng) if options.name == "simulated" else options.name
        try:
            found = rewrite(layer, shapes[0], target, bias=len(shapes) == 3, finite_inputs=True)
        except NoRewriteError as error:
            tally["declined"] += 1
            reasons[function + ": " + re.sub(r"\[.*\]", "[...]", str(error))] += 1
            continue
        try:
            actual = lowering.run(library, found, [tensor.numpy() for tensor in tensors])
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5, strict=True)
            tally["rewritten" if found.needed else "as they are"] += 1
        except (AssertionError, RuntimeError, ValueError) as error:
            tally["wrong"] += 1
            print(
                f"WRONG {layer} on {shapes[0]}, {found.name}: {' '.join(str(error).split())[:200]}"
            )
    for reason, count in reasons.most_common(20):
        print(f"{count:6}  {reason}")
    counts = (f"{tally[key]} {key}" for key in ("as they are", "rewritten", "declined", "wrong"))
    print(f"{options.name}: {', '.join(counts)}")
    sys.exit(tally["wrong"] > 0)


if __name__ == "__main__":
    main()
