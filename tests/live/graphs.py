"""Seeded random models of several layers, with branches, loops, functions and dynamic axes."""

import math
from collections import ChainMap
from contextlib import contextmanager

import numpy as np
from generators import Generator
from graph_oracle import Oracle, UndefinedError
from onnx import TensorProto, helper, numpy_helper

MOST_ELEMENTS = 40_000


class GraphGenerator(Generator):
    """Each node is run as it is added, so that the next one knows its input's shape.

    With `qdq`, it puts QuantizeLinear and DequantizeLinear after most nodes, also where no
    quantiser would.
    """

    def __init__(self, seed, *, qdq=False):
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)
        self.opset = self.choice([13, 13, 17, 17, 18, 19, 19, 20, 21, 22])
        self.spatial = self.weighted({1: 2, 2: 7, 3: 1})
        self.qdq = self.choice([np.int8, np.uint8]) if qdq else None
        self.nodes, self.initializers, self.functions = [], [], []
        self.values = ChainMap()
        self.oracle = Oracle(self.opset, self.functions)
        self.names = self.depth = 0
        self.in_function = False

    def name(self):
        self.names += 1
        return f"t{self.names}"

    def add(self, op_type, *inputs, **attributes):
        output = self.name()
        node = helper.make_node(op_type, inputs, [output], f"{op_type}_{output}", **attributes)
        self.oracle.step(node, self.values)
        if self.values[output].size > MOST_ELEMENTS:
            raise UndefinedError("too large")
        self.nodes.append(node)
        return output

    def constant(self, value, dtype=np.int64):
        array = np.array(value, dtype)
        if self.in_function or self.chance(0.15):
            return self.add("Constant", value=numpy_helper.from_array(array))
        name = self.name()
        self.initializers.append(numpy_helper.from_array(array, name))
        self.values[name] = self.values.maps[-1][name] = array
        return name

    def quantized(self, x):
        if self.qdq is None or self.chance(0.1):
            return x
        low, high = min(self.values[x].min(), 0), max(self.values[x].max(), 0)
        scale = max(high - low, 0.1) / 200
        zero_point = np.iinfo(self.qdq).min + (round(-low / scale) + 27 if low else 0)
        pair = [self.constant(scale, np.float32), self.constant(zero_point, self.qdq)]
        return self.add("DequantizeLinear", self.add("QuantizeLinear", x, *pair), *pair)

    def per_axis(self, low, high):
        return (
            self.sizes(self.spatial, low, high)
            if self.chance(0.25)
            else [self.randint(low, high)] * self.spatial
        )

    def pool(self, x):
        average, kernel = (
            self.chance(0.55),
            self.per_axis(2, 3) if self.chance(0.9) else self.per_axis(1, 5),
        )
        attributes = {"kernel_shape": kernel, "strides": self.per_axis(1, self.choice([2, 2, 3]))}
        padding = self.weighted(
            {"even": 10, "none": 5, "uneven": 1, "SAME_UPPER": 1, "SAME_LOWER": 1}
        )
        if padding.startswith("SAME"):
            attributes["auto_pad"] = padding
        elif padding == "uneven":
            attributes["pads"] = [self.randint(0, k - 1) for k in kernel * 2]
        else:
            if padding == "even":
                attributes["pads"] = [k // 2 * self.chance(0.7) for k in kernel] * 2
            attributes["ceil_mode"] = int(self.chance(0.4))
        if average:
            attributes["count_include_pad"] = int(self.chance(0.6))
        if (self.opset >= 19 or not average) and self.chance(0.15):
            attributes["dilations"] = [1 if self.chance(0.6) else 2] * self.spatial
        return self.add("AveragePool" if average else "MaxPool", x, **attributes)

    def weights(self, shape, terms):
        return self.constant(self.arrays.standard_normal(shape) / math.sqrt(terms), np.float32)

    def conv(self, x):
        channels, kernel = self.values[x].shape[1], self.per_axis(1, 3)
        group = channels if self.chance(0.15) else 1
        outputs = channels if group > 1 or self.chance(0.5) else self.choice([2, 3, 8, 16])
        attributes = {
            "kernel_shape": kernel,
            "strides": self.per_axis(1, 1 + self.chance(0.3)),
            "group": group,
        }
        if self.chance(0.12):
            attributes["auto_pad"] = self.choice(["SAME_UPPER", "SAME_LOWER"])
        else:
            attributes["pads"] = [k // 2 * self.chance(0.7) for k in kernel] * 2
        if self.chance(0.08):
            attributes["dilations"] = [2] * self.spatial
        shape = [outputs, channels // group, *kernel]
        bias = [self.weights(outputs, 9)] * self.chance(0.5)
        return self.add("Conv", x, self.weights(shape, math.prod(shape[1:])), *bias, **attributes)

    def conv_transpose(self, x):
        channels, kernel, strides = (
            self.values[x].shape[1],
            self.per_axis(2, 4),
            self.per_axis(1, 2),
        )
        weight = self.weights([channels, self.choice([2, channels]), *kernel], channels * kernel[0])
        pads, extra = self.per_axis(0, 1) * 2, [self.randrange(s) for s in strides]
        return self.add(
            "ConvTranspose", x, weight, strides=strides, pads=pads, output_padding=extra
        )

    def activation(self, x):
        op_type = self.weighted({"Relu": 6, "Clip": 2, "Sigmoid": 1, "LeakyRelu": 1, "Neg": 2})
        if op_type != "Clip":
            return self.add(op_type, x)
        return self.add(
            "Clip", x, *(self.constant(end, np.float32) for end in self.choice([(0, 6), (-1, 1)]))
        )

    def glue(self, x):
        """Nodes that change nothing, which an optimiser may drop."""
        kind = self.choice(["Identity", "Dropout", "Cast", "Mul", "Transpose", "Reshape", "Expand"])
        if kind == "Transpose":
            last = [0, *range(2, self.spatial + 2), 1]
            return self.add(kind, self.add(kind, x, perm=last), perm=np.argsort(last).tolist())
        if kind in ("Reshape", "Expand"):
            return self.add(kind, x, self.add("Shape", x))
        if kind == "Mul":
            return self.add(kind, x, self.constant(1, np.float32))
        return self.add(kind, x, **({"to": TensorProto.FLOAT} if kind == "Cast" else {}))

    def pad(self, x):
        begins = self.per_axis(0, 1)
        ends = begins if self.chance(0.5) else self.per_axis(0, 1)
        if self.opset >= 18 and self.chance(0.1):
            return self.add(
                "Pad",
                x,
                self.constant(begins + ends),
                "",
                self.constant(range(2, self.spatial + 2)),
            )
        inputs = [self.constant([0, 0, *begins, 0, 0, *ends])]
        inputs += [self.constant(self.choice([0, 0, 0, -1]), np.float32)] * self.chance(0.4)
        return self.add("Pad", x, *inputs, mode="edge" if self.chance(0.1) else "constant")

    def padded_pool(self, x):
        wrap = self.weighted({None: 12, self.branch: 1, self.function: 1})
        x = wrap(x, self.pad) if wrap else self.pad(x)
        x = self.pad(x) if self.chance(0.1) else x
        return self.pool(self.glue(x) if self.chance(0.2) else x)

    def resize(self, x):
        scales = self.constant([1, 1, *[self.choice([2, 2, 1.5])] * self.spatial], np.float32)
        return self.add("Resize", x, "", scales, mode=self.choice(["nearest", "linear"]))

    def resized_to(self, x, like):
        parts = [
            self.add(
                "Slice", self.add("Shape", source), self.constant([first]), self.constant([last])
            )
            for source, first, last in ((x, 0, 2), (like, 2, 9))
        ]
        return self.add("Resize", x, "", "", self.add("Concat", *parts, axis=0))

    def joined(self, x):
        """Two branches that meet in a sum or side by side."""
        a, b = self.block(x), x if self.chance(0.4) else self.block(x)
        if self.values[a].shape[2:] != self.values[b].shape[2:]:
            a = self.quantized(self.resized_to(a, b))
        if self.values[a].shape == self.values[b].shape and self.chance(0.7):
            return self.add("Add", a, b)
        return self.add("Concat", a, b, axis=1)

    def gate(self, x):
        source = self.block(x) if self.chance(0.5) else x
        pooled = self.add(
            self.choice(["GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool"]), source
        )
        return self.add(self.choice(["Add", "Mul"]), x, self.quantized(pooled))

    @contextmanager
    def inner_body(self):
        outer = self.nodes, self.values, self.in_function
        self.nodes, self.values = [], self.values.new_child()
        try:
            yield self.nodes
        finally:
            self.nodes, self.values, self.in_function = outer

    def declared(self, name):
        """An input or output of a subgraph, mostly with its rank, as exporters write them."""
        shape = [None] * (self.spatial + 2) if self.chance(0.9) else None
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def branch(self, x, taken=None):
        """An If on a constant, on what folds to one, or on the data."""
        bodies = []
        for make in (taken or self.block, self.activation):
            with self.inner_body() as nodes:
                y = make(x)
            bodies.append(helper.make_graph(nodes, self.name(), [], [self.declared(y)]))
        kind = self.choice(["constant", "folded", "data"])
        if kind == "constant":
            condition = self.constant(True, bool)
        else:
            source = x if kind == "data" else self.constant([1, 2], np.float32)
            greatest = self.add("ReduceMax", source, keepdims=0)
            condition = self.add("Greater", greatest, self.constant(-1e9, np.float32))
        return self.add("If", condition, then_branch=bodies[0], else_branch=bodies[1])

    def loop(self, x):
        state, more, again, trip = (self.name() for _ in range(4))
        with self.inner_body() as nodes:
            self.values[state] = self.values[x]
            y = self.resized_to(self.block(state), state)
            if self.values[y].shape != self.values[x].shape:
                raise UndefinedError("the channels change")
            nodes.append(helper.make_node("Identity", [more], [again]))
        flags = [
            helper.make_tensor_value_info(name, TensorProto.BOOL, []) for name in (more, again)
        ]
        counter = helper.make_tensor_value_info(trip, TensorProto.INT64, [])
        body = helper.make_graph(
            nodes,
            self.name(),
            [counter, flags[0], self.declared(state)],
            [flags[1], self.declared(y)],
        )
        return self.add("Loop", self.constant(2), self.constant(True, bool), x, body=body)

    def function(self, x, make=None):
        name, parameter = f"F{self.name()}", self.name()
        with self.inner_body() as nodes:
            self.in_function = True
            self.values[parameter] = self.values[x]
            y = (make or self.block)(parameter)
        imports = [helper.make_opsetid("", self.opset), helper.make_opsetid("local", 1)]
        self.functions.append(helper.make_function("local", name, [parameter], [y], nodes, imports))
        return self.add(name, x, domain="local")

    def block(self, x):
        """One layer or a few. What does not fit the input is drawn again."""
        kinds = {
            self.pool: 22,
            self.conv: 12,
            self.activation: 10,
            self.padded_pool: 8,
            self.glue: 3,
        }
        kinds |= {self.pad: 1, self.resize: 4, self.conv_transpose: 3}
        if self.depth < 3:
            kinds |= {self.joined: 7, self.gate: 3, self.branch: 3, self.loop: 2, self.function: 3}
        while True:
            lengths = [
                (part, len(part)) for part in (self.nodes, self.initializers, self.functions)
            ]
            self.depth += 1
            try:
                return self.quantized(self.weighted(kinds)(x))
            except UndefinedError:
                for part, length in lengths:
                    del part[length:]
            finally:
                self.depth -= 1

    def model(self):
        """The model, and the input's shape that it was built on."""
        low, high = {1: (6, 30), 2: (5, 14), 3: (4, 7)}[self.spatial]
        shape = [self.weighted({1: 4, 2: 1}), self.choice([2, 3, 8, 16]), *self.per_axis(low, high)]
        self.values["x"] = self.arrays.standard_normal(shape, np.float32)
        chain = [self.quantized("x")]
        for _ in range(self.randint(2, 5)):
            chain.append(self.block(chain[-1]))
        outputs = [chain[-1], *([self.choice(chain[1:-1])] if self.chance(0.15) else [])]
        if self.chance(0.1):
            outputs[0] = self.add("Flatten", outputs[0])
        declared = self.weighted({(): 6, ("N",): 1, ("N", None, "D", "H", "W"): 3})
        dims = [(declared[i:] and declared[i]) or size for i, size in enumerate(shape)]
        knows_sizes = not declared and self.chance(0.5)
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, dims)],
            [
                helper.make_tensor_value_info(
                    y, TensorProto.FLOAT, [n if knows_sizes else None for n in self.values[y].shape]
                )
                for y in outputs
            ],
            self.initializers,
        )
        imports = [
            helper.make_opsetid("", self.opset),
            *[helper.make_opsetid("local", 1)] * bool(self.functions),
        ]
        return helper.make_model(
            graph, opset_imports=imports, functions=self.functions, ir_version=10
        ), shape
