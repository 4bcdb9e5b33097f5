"""Holds `check` and `fix` against the installed ONNX Runtime and PyTorch, on random models."""

import argparse
import json
import logging
import os
import re
import sys
import warnings
from collections import Counter, defaultdict
from contextlib import suppress

import graph_tools as tools
import numpy as np
import onnx
import onnxruntime
import torch
from generators import Generator
from graph_oracle import EmptyWindowError, UndefinedError, meant, open_session
from graphs import GraphGenerator
from poolproof.onnx import check, fix
from record import isolated

CRASH = "loading kills the process"
MISTYPED = "output_dtype INT8 does not match"
# No dilated average loads once quantised. One that did was left in float by the quantiser.
FUSED_DILATIONS = "dilations for operator QLinearAveragePool"
FORMS = {"float": 60, "qdq": 20, "QDQ": 10, "QOperator": 10}
TOOLS = {
    None: 76,
    "ORT_ENABLE_ALL": 8,
    "ORT_ENABLE_EXTENDED": 2,
    "ORT_ENABLE_BASIC": 2,
    "onnxsim": 8,
    "onnxslim": 4,
}
FAILURES = (
    "wrongly clean",
    "fix is wrong",
    "fix is invalid",
    "fix hinders a tool",
    "poolproof fails",
)
# As a share of an output's greatest magnitude.
FLOAT_TOLERANCE, QUANTIZED_TOLERANCE = 1e-4, 0.04
# Rounding alone can move a quantised output this far. Up to there, neither verdict is refuted.
NOISE_STEPS = 3
# Faults of the optimiser that need no pool or convolution, and the node that each does need.
OTHER_FAULTS = {
    "static assignment (SSA) form": b"body|then_branch",
    # Two pairs of QuantizeLinear and DequantizeLinear that meet when a body is inlined.
    "Scale and Zero-point must be a scalar": b"QuantizeLinear",
    "For per axis quantization, scale must be": b"QuantizeLinear",
    "Missing Input": b"If",
    "InlineIfSubgraph": b"If",
    "CanRemoveNodeAndMergeEdges": b"Clip",
    "indices element out of data bounds": b"Pad",
    "Number of elements of input 'sizes' (0)": b"Resize",
}
MOST_FALSE_ALARMS = 0.02


def is_as_declared(array, entry):
    dims = entry.type.tensor_type.shape.dim
    return all(dim.dim_value in (0, size) for dim, size in zip(dims, array.shape, strict=False))


def all_graphs(model):
    graphs = [model.graph, *model.functions]
    for graph in graphs:
        graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return graphs


def with_hidden_max_pools(model):
    """A Neg in front of each keeps the optimiser from quantising it."""
    model = tools.copy_of(model)
    for graph in all_graphs(model):
        for index, node in reversed([*enumerate(graph.node)]):
            if node.op_type == "MaxPool":
                source, node.input[0] = node.input[0], node.output[0] + "_hidden"
                graph.node.insert(index, onnx.helper.make_node("Neg", [source], node.input[:1]))
    return model


def coarsest_step(model):
    """The greatest scale of a quantised model's tensors, and 0 for a float one."""
    nodes = [node for graph in all_graphs(model) for node in graph.node]
    tensors = {t.name: t for t in model.graph.initializer}
    tensors |= {n.output[0]: n.attribute[0].t for n in nodes if n.op_type == "Constant"}
    scales = [n.input[1] for n in nodes if "Linear" in n.op_type and n.input[1] in tensors]
    return max((onnx.numpy_helper.to_array(tensors[name]).max() for name in scales), default=0)


def require_no_crash(load):
    """The optimiser aborts on some models, so they are first loaded in a child."""
    child = os.fork()
    if child == 0:
        with suppress(Exception):
            load()
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        raise RuntimeError(CRASH)


class Trial:
    """One model, made from a seed. Raises where a tool does not take the model."""

    def __init__(self, seed):
        random = Generator(seed)
        self.seed, self.form, self.tool = seed, random.weighted(FORMS), random.weighted(TOOLS)
        self.optimize = random.chance(0.75)
        model, self.shape = GraphGenerator(seed, qdq=self.form == "qdq").model()
        self.dims = [dim.dim_param for dim in model.graph.input[0].type.tensor_type.shape.dim]
        if self.form in ("QDQ", "QOperator"):
            unsigned = self.form == "QOperator" or random.chance(0.3)
            model = tools.quantized(model, self.arrays(self.shape), self.form, unsigned)
        # A tool may itself change what the file says. `face` says what it says afterwards.
        self.original = self.model = self.face = model
        if self.tool in ("onnxsim", "onnxslim"):
            self.model = self.face = (
                tools.simplified if self.tool == "onnxsim" else tools.slimmed
            )(model)
        elif self.tool:
            require_no_crash(lambda: open_session(model))
            self.model, self.face = (
                tools.optimized(model, level) for level in (self.tool, "ORT_ENABLE_BASIC")
            )
        self.samples, self.step = [], coarsest_step(model)
        for more in range(6 if any(self.dims[2:]) else 1):
            self.add_samples(
                [
                    n + more * (i > 1 or more == 1) * bool(self.dims[i])
                    for i, n in enumerate(self.shape)
                ]
            )
        if not self.samples:
            raise UndefinedError("the tool has broken the model")

    def arrays(self, shape):
        """The second and third show a zero that is lost, and a divisor, after any layers."""
        x = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        return [x, -np.abs(x), np.abs(x)]

    def add_samples(self, shape):
        with suppress(UndefinedError):
            for x in self.arrays(shape)[: 3 if len(self.samples) < 6 else 1]:
                self.samples.append((x, meant(self.face, x)))

    def agree(self, actual, expected, *, steps=0):
        share = FLOAT_TOLERANCE if self.form == "float" else QUANTIZED_TOLERANCE
        return all(
            a.shape == e.shape
            and np.abs(a - e).max() <= max(share * max(np.abs(e).max(), 0.1), steps * self.step)
            for a, e in zip(actual, expected, strict=True)
        )

    def problem(self, model, *, values=True, steps=NOISE_STEPS):
        """Why a model is not right on the runtime, or nothing."""
        try:
            require_no_crash(lambda: open_session(model, optimize=self.optimize))
            session = open_session(model, optimize=self.optimize)
            for x, expected in self.samples:
                actual = session.run(None, {"x": x})
                if values and not self.agree(actual, expected, steps=steps):
                    return f"other outputs on {x.shape}"
        except Exception as error:
            return " ".join(str(error).split())
        return None

    def tool_changed_it(self):
        with suppress(UndefinedError):
            return self.tool is not None and not self.agree(
                meant(self.original, self.samples[1][0]), self.samples[1][1]
            )
        return False

    def hindrance(self, tool, model):
        """Why the tool fails on a model, or why what it gives does not run."""
        try:
            return self.problem(tool(model), values=False)
        except Exception as error:
            return repr(error)[:200]

    def deviation(self, model):
        """The greatest error of a model that runs, as a share of the output's magnitude."""
        session = open_session(model, optimize=self.optimize)
        pairs = (
            pair
            for x, e in self.samples
            for pair in zip(session.run(None, {"x": x}), e, strict=True)
        )
        return max(np.abs(a - e).max() / max(np.abs(e).max(), 0.1) for a, e in pairs)

    def judge_fix(self, result):
        if not result.ok:
            return {"not fixed": result.report.findings[0].cause_id}
        problem = self.problem(result.model)
        if problem and not self.is_other_fault(problem):
            return {"fix is wrong": problem}

        def quantized(model):
            return tools.quantized(model, self.arrays(self.shape))

        def validated(model):
            onnx.checker.check_model(model)
            return model

        for tool in (
            validated,
            tools.simplified,
            *([quantized, tools.halved] * (self.form == "float")),
        ):
            problem = self.hindrance(tool, result.model)
            if problem and not self.is_known(problem) and not self.hindrance(tool, self.model):
                if tool is quantized and FUSED_DILATIONS in problem:
                    return {"fixed, and a dilated average now gets quantised": ""}
                return {
                    "fix is invalid"
                    if tool is validated
                    else "fix hinders a tool": f"{tool.__name__}: {problem}"
                }
        return {"fixed": ""}

    def is_other_fault(self, problem):
        if self.form != "float" and (problem == CRASH or MISTYPED in problem):
            # Transpose, Reshape and Slice cause these two as MaxPool does.
            return self.problem(with_hidden_max_pools(self.model), values=False) is not None
        return self.is_known(problem)

    def is_known(self, problem):
        text = self.model.SerializeToString()
        return any(
            fault in problem and re.search(node, text) for fault, node in OTHER_FAULTS.items()
        )

    def false_declaration(self):
        values = {}
        meant(self.face, self.samples[0][0], values)
        for entry in (*self.model.graph.value_info, *self.model.graph.output):
            if entry.name in values and not is_as_declared(values[entry.name], entry):
                return f"'{entry.name}' does not have its declared shape"
        return None

    def look_harder(self, findings):
        """Tries the sizes that the findings name, and more inputs, before one is called false."""
        random = Generator(self.seed)
        named = [f.failing_sizes for f in findings if getattr(f, "failing_sizes", None)]
        drawn = [{dim: random.randint(1, 16) for dim in self.dims[2:] if dim} for _ in range(24)]
        for number, sizes in enumerate(named + drawn):
            shape = [sizes.get(dim, n) for dim, n in zip(self.dims, self.shape, strict=True)]
            arrays = np.random.default_rng(number)
            # Each channel has a level of its own, so that any sign can reach a later node.
            levels = arrays.standard_normal([*shape[:2], *[1] * len(shape[2:])], np.float32)
            x = 2 * levels + arrays.standard_normal(shape, np.float32) * (0.3 if number % 2 else 1)
            try:
                self.samples.append((x, meant(self.face, x)))
            except EmptyWindowError:
                return "a window holds no input"
            except UndefinedError:
                pass
        return self.problem(self.model, steps=0)

    def judge(self):
        """What happened, as names with details."""
        findings = check(self.model, optimize=self.optimize).findings
        try:
            if findings:
                # The runtime can also die while it runs such a model.
                require_no_crash(lambda: self.problem(self.model))
            problem = self.problem(self.model, steps=0 if findings else NOISE_STEPS)
        except RuntimeError:
            problem = "running kills the process"
        result = fix(self.model, optimize=self.optimize) if findings else None
        if findings and not problem:
            problem = self.false_declaration() or self.look_harder(findings)
        if findings and not problem and self.form != "float" and not self.problem(result.model):
            # An error within the tolerance is no rounding if it goes away with the fix.
            before, after = self.deviation(self.model), self.deviation(result.model)
            problem = "a small error" if before > max(2 * after, 0.01) else None
        if problem and self.is_other_fault(problem):
            return {"not made": "another fault of the runtime"}
        events = {"wrong" if problem else "right": ""}
        if self.tool_changed_it():
            events["changed by its tool"] = self.tool
        if problem and not findings:
            events["wrongly clean"] = problem
        if findings and not problem:
            events["false alarm"] = ",".join(dict.fromkeys(f.cause_id for f in findings))
        return events | (self.judge_fix(result) if findings else {})


def answer(seed):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    try:
        trial = Trial(int(seed))
    except Exception as error:
        return json.dumps({"not made": type(error).__name__})
    try:
        return json.dumps(trial.judge())
    except Exception as error:
        return json.dumps({"poolproof fails": repr(error)[:300]})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300, help="the number of models to judge")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    onnxruntime.disable_telemetry_events()
    logging.disable()
    warnings.simplefilter("ignore")
    seen, seed = defaultdict(dict), arguments.first
    while (left := arguments.count - len(seen["right"]) - len(seen["wrong"])) > 0:
        seeds = range(seed, seed := seed + min(left, 500))
        for number, line in zip(seeds, isolated(answer, [*map(str, seeds)]), strict=True):
            for event, detail in (
                {"crashed": ""} if line == "crashed" else json.loads(line)
            ).items():
                seen[event][number] = detail
                if event in (*FAILURES, "crashed", "false alarm"):
                    print(f"seed {number}: {event}: {detail[-200:]}", flush=True)
    print(f"ONNX Runtime {onnxruntime.__version__}, seeds {arguments.first} to {seed - 1}")
    for event, details in sorted(seen.items()):
        commonest = (
            Counter(filter(None, details.values())).most_common(6) if event not in FAILURES else []
        )
        print(f"{len(details):7}  {event}", *(f"({count} {what})" for what, count in commonest))
    share = len(seen["false alarm"]) / max(len(seen["right"]), 1)
    print(f"{share:.2%} of the right models get a finding")
    # A small sample says little about that share.
    too_many = arguments.count >= 5000 and share >= MOST_FALSE_ALARMS
    sys.exit(too_many or any(seen[event] for event in (*FAILURES, "crashed")))


if __name__ == "__main__":
    main()
