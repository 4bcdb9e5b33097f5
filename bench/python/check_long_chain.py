"""Times `check` on chains of ceil_mode pools with a Resize after each, to show how it grows."""

import time

import onnx
from poolproof.onnx import check

POOL = "kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1, count_include_pad=1"


def chain(length: int) -> onnx.ModelProto:
    nodes = " ".join(
        f"p{i} = AveragePool<{POOL}>(x{i}) x{i + 1} = Resize(p{i}, , s)" for i in range(length)
    )
    return onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 17]>'
        f"g (float[1,3,H,W] x0) => (float[?,?,?,?] x{length})"
        f"<float[4] s = {{1, 1, 2, 2}}> {{ {nodes} }}"
    )


def main() -> None:
    for length in (20, 40, 80, 160, 320):
        model, start = chain(length), time.process_time()
        check(model, on="onnxruntime@1.23.2")
        print(f"{length:4} pools: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    main()
