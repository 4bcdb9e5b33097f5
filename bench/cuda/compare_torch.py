"""Compares the CUDA kernels with PyTorch's on this machine's GPU, in results and in time.

It needs cuda_bench_shim.so beside it. The exit status is 1 if a result differs by more than
rounding, and 77 without PyTorch or a GPU.
"""

import argparse
import ast
import ctypes
import itertools
import json
import random
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import torch
except ImportError:
    print("SKIPPED: PyTorch is not installed")
    sys.exit(77)

Tensor = Any
LAYOUTS = {False: "contiguous", True: "channels_last"}


class DeviceTensor(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("rank", ctypes.c_int64), ("sizes", ctypes.c_int64 * 5))


shim = ctypes.CDLL(str(Path(__file__).resolve().with_name("cuda_bench_shim.so")))
shim.shim_workloads.restype = shim.shim_run.restype = ctypes.c_char_p


def has_plan(layer: str, dtype: Any) -> bool:
    """PyTorch has no 16-bit avg_pool3d on the CPU, so there is no plan for one."""
    return not layer.startswith("avg_pool3d") or dtype.itemsize > 2


def in_layout(tensor: Tensor, channels_last: bool) -> Tensor:
    order = [0, *range(2, tensor.dim()), 1] if channels_last else list(range(tensor.dim()))
    dense = tensor.new_empty([tensor.shape[axis] for axis in order])
    return (dense.movedim(-1, 1) if channels_last else dense).copy_(tensor)


def run_torch(layer: str, *tensors: Tensor) -> list[Tensor]:
    """The output of a call such as "avg_pool2d(3, stride=2)", and its indices if it has any."""
    call = ast.parse(layer, mode="eval").body
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
    keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    function = getattr(torch.nn.functional, call.func.id)
    result = function(*tensors, *map(ast.literal_eval, call.args), **keywords)
    return list(result) if isinstance(result, tuple) else [result]


def run_ours(layer: str, channels_last: bool, inputs: list[Tensor], outputs: list[Tensor]) -> None:
    tensors = (DeviceTensor * 4)()
    for place, tensor in [*enumerate(inputs), *enumerate(outputs, 2)]:
        tensors[place] = DeviceTensor(tensor.data_ptr(), tensor.dim(), tuple(tensor.shape))
    dtype = str(inputs[0].dtype).removeprefix("torch.")
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    if error := shim.shim_run(layer.encode(), dtype.encode(), channels_last, tensors, stream):
        raise RuntimeError(f"{layer}: {error.decode()}")


def random_layer(draw: random.Random, family: str, rank: int) -> str:
    def each(low: int, high: int) -> tuple[int, ...]:
        return tuple(draw.randint(low, high) for _ in range(rank))

    kernel, flags = each(1, 4), [draw.random() < 0.5 for _ in range(2)]
    window = f"{kernel}, {each(1, 3)}, {tuple(draw.randint(0, size // 2) for size in kernel)}"
    arguments = {
        "avg_pool": f"{window}, ceil_mode={flags[0]}, count_include_pad={flags[1]}",
        "max_pool": f"{window}, {each(1, 2)}, ceil_mode={flags[0]}, return_indices=True",
        "adaptive_avg_pool": f"{each(1, draw.choice([1, 7, 7, 7]))}",
        "adaptive_max_pool": f"{each(1, 7)}, return_indices=True",
        "conv_transpose": f"stride={each(2, 3)}, padding={each(0, 1)}, output_padding={each(0, 1)}",
    }
    return f"{family}{rank}d({arguments[family]})"


def within_rounding(layer: str, inputs: list[Tensor], ours: Tensor, theirs: Tensor) -> bool:
    """Each rounding of a sum errs by at most half an epsilon of the sum of the magnitudes."""
    if "avg" not in layer:
        return False
    magnitude = run_torch(layer, inputs[0].double().abs())[0]
    steps = 64 if ours.element_size() > 2 else 8
    bound = steps * torch.finfo(ours.dtype).eps * magnitude + torch.finfo(ours.dtype).tiny
    return bool(((ours.double() - theirs.double()).abs() <= bound).all())


def compare_results(cases: int) -> bool:
    """Maxima and their indices must be equal, and so must ConvTranspose of small integers."""
    draw = random.Random(0)
    families = ["avg_pool", "max_pool", "adaptive_avg_pool", "adaptive_max_pool", "conv_transpose"]
    dtypes = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for family, rank, dtype, last in itertools.product(families, (1, 2, 3), dtypes, LAYOUTS):
        convolves = family == "conv_transpose"
        for _ in range(max(cases // 10, 1) if convolves else cases):
            layer = random_layer(draw, family, rank)
            if not has_plan(layer, dtype):
                continue
            shape = [2, draw.choice([3, 8, 16]), *(draw.randint(7, 20) for _ in range(rank))]
            operands = [torch.randn(shape, dtype=torch.float64)]
            if convolves:
                weight = [shape[1], 5, *(draw.randint(2, 3) for _ in range(rank))]
                operands = [torch.randint(-1, 2, size) for size in (shape, weight)]
            inputs = [tensor.to("cuda", dtype) for tensor in operands]
            inputs[0] = in_layout(inputs[0], last)
            theirs = run_torch(layer, *inputs)
            ours = [in_layout(torch.full_like(tensor, -77), last) for tensor in theirs]
            run_ours(layer, last, inputs, ours)
            if all(map(torch.equal, ours, theirs)):
                verdict = "equal"
            elif within_rounding(layer, inputs, ours[0], theirs[0]):
                verdict = "rounding"
            else:
                verdict = "different"
                print(f"DIFFERENT: {layer} on {shape}, {dtype}, {LAYOUTS[last]}")
            tally[family][verdict] += 1
    for family, counts in tally.items():
        print(f"{family:18}", *(f"{counts[v]:6} {v}" for v in ("equal", "rounding", "different")))
    return not any(counts["different"] for counts in tally.values())


def timer(calls: int, queue: Callable[[int], object]) -> Callable[[], float]:
    """As Replay in timer.hpp: the function that it returns gives microseconds per call."""
    queue(0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [queue(i) for i in range(calls)]  # Kept, so that each call has its own output.
    del results

    def measure() -> float:
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        graph.replay()
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) * 1000 / calls

    return measure


def time_both(
    layer: str, shape: list[int], weight: list[int], dtype: Any, last: bool
) -> list[float]:
    x = in_layout(torch.randn(shape, device="cuda", dtype=dtype), last)
    weights = [torch.randn(weight, device="cuda", dtype=dtype)] if weight else []
    their_weights = [in_layout(tensor, last) for tensor in weights]
    y = in_layout(run_torch(layer, x, *their_weights)[0], last)
    sets = min(max((500 << 20) // (x.nbytes + y.nbytes), 4), 256)
    xs, ys = [x.clone() for _ in range(sets)], [y.clone() for _ in range(sets)]
    timers = [
        timer(sets, lambda i: run_ours(layer, last, [xs[i], *weights], [ys[i]])),
        timer(sets, lambda i: run_torch(layer, xs[i], *their_weights)),
    ]
    rounds = [[measure() for measure in timers] for _ in range(5)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def compare_times() -> dict[str, list[float]]:
    torch.backends.cudnn.benchmark = True
    workloads = [line.split("\t") for line in shim.shim_workloads().decode().splitlines()]
    times = {}
    for scale, dtype, workload, last in itertools.product(
        (1, 16), ("float32", "float16"), workloads, LAYOUTS
    ):
        name, layer = workload[:2]
        if not has_plan(layer, getattr(torch, dtype)):
            continue
        shape, weight = ([int(size) for size in sizes.split()] for sizes in workload[2:])
        shape[0] *= scale
        title = f"{name}/x{scale}/{dtype}/{LAYOUTS[last]}"
        ours, theirs = times[title] = time_both(layer, shape, weight, getattr(torch, dtype), last)
        print(f"{title:42} {ours:8.1f} us, PyTorch {theirs:8.1f} us, ratio {theirs / ours:5.2f}")
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=30, help="for each layer, type and layout")
    parser.add_argument("--times", type=Path, help="also time the workloads, into this JSON file")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        print("SKIPPED: PyTorch has no GPU")
        return 77
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    alike = compare_results(arguments.cases)
    if arguments.times:
        arguments.times.write_text(json.dumps({"format": 1, "microseconds": compare_times()}))
    return 0 if alike else 1


if __name__ == "__main__":
    sys.exit(main())
