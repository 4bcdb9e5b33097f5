"""Times the audit of torchvision's ResNet-50 beside torch.export alone, with dynamic sizes."""

import time
from collections.abc import Callable

import poolproof.export
import torch
import torchvision

ROUNDS = 5


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    module, args = torchvision.models.resnet50().eval(), (torch.zeros(1, 3, 224, 224),)
    shapes = ({2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(module, args, dynamic_shapes=shapes)
    print(
        f"the first audit of the program  {seconds(lambda: poolproof.export.check(program)):.2f} s"
    )
    calls = {
        "torch.export.export": lambda: torch.export.export(module, args, dynamic_shapes=shapes),
        "poolproof.export.check": lambda: poolproof.export.check(module, args, shapes),
        "the same on all runtimes": lambda: poolproof.export.check(module, args, shapes, on="all"),
    }
    rounds = [{name: seconds(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    for name in calls:
        print(f"{name:<30}  {min(each[name] for each in rounds):.2f} s")


if __name__ == "__main__":
    main()
