"""Attention and fused products beside PyTorch and Triton: tensor_cores.py SM_90A.ptx SM_87.ptx

Each result is first compared with one in float64, at odd sizes too.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton
import triton_kernels
import warpsmith
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import gelu, scaled_dot_product_attention

ROUNDS, CALLS, SIDE = 11, 8, 4096
# The `K` of each instance of `fused_gemm`.
TERMS = {torch.bfloat16: 64, torch.int8: 128, torch.float8_e4m3fn: 256}
# The rows, keys and threads of each instance, by the head size.
SHAPES = [{64: "128_64_256", 128: "128_128_256"}, {64: "128_128_256", 128: "128_64_256"}]

Calls = dict[str, Callable[[], Any]]


def milliseconds(call: Callable[[], Any]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call()
    start.record()
    for _ in range(CALLS):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / CALLS


def report(title: str, calls: Calls, exact: Any, operations: float | None = None) -> None:
    """The first call is PyTorch's. `exact` may cover only the start of the first axis."""
    errors = {
        name: float((call()[: len(exact)] - exact).norm() / exact.norm())
        for name, call in calls.items()
    }
    rounds = [
        {name: milliseconds(call) for name, call in calls.items()}
        for _ in range(ROUNDS if operations else 0)
    ]
    print(title)
    for name, error in errors.items():
        line = f"  {name:20} error {error:.5f}"
        if operations:
            line += (
                f" {operations / statistics.median(it[name] for it in rounds) / 1e9:6.0f} TFLOP/s"
            )
        print(line, flush=True)
    assert max(errors.values()) <= 2 * next(iter(errors.values()))


def normal(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def attention(builds: list[warpsmith.Kernels], tokens: int, size: int, is_causal: bool) -> None:
    inputs = [normal(4, 2048 // size, tokens, size) for _ in range(3)]
    output = torch.empty_like(inputs[0])

    def theirs(backend: Any, arguments: list[Any]) -> Any:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(*arguments, is_causal=is_causal)

    def ours(kernel: warpsmith.Kernel) -> Any:
        kernel(*inputs, size**-0.5, is_causal, output)
        return output

    calls: Calls = {
        "FlashAttention-2": partial(theirs, SDPBackend.FLASH_ATTENTION, inputs),
        "cuDNN": partial(theirs, SDPBackend.CUDNN_ATTENTION, inputs),
    }
    for name, kernels, shapes in zip(["ours", "ours, sm_87"], builds, SHAPES, strict=True):
        calls[name] = partial(ours, getattr(kernels, f"attention_bf16_{size}_{shapes[size]}"))
    operations = None
    if tokens == SIDE:
        calls["Triton"] = triton_kernels.attention(inputs[0], inputs[1], inputs[2], is_causal)
        operations = 4 * output.numel() * tokens / (1 + is_causal)
    exact = theirs(SDPBackend.MATH, [it[:1].double() for it in inputs])
    title = f"attention, {tokens} tokens, heads of {size}" + ", causal" * is_causal
    report(title, calls, exact, operations)


def products(kernels: warpsmith.Kernels, rows: int, cols: int, depth: int) -> None:
    def compare(title: str, theirs: Callable[[], Any], left: Any, right: Any, bias: Any) -> None:
        output, exact = torch.empty_like(theirs()), left.double() @ right.double().t()
        inputs = torch.empty(0, 0, device="cuda", dtype=torch.uint8)
        if bias is not None:
            inputs, exact = bias.expand(rows, cols), gelu(exact + bias, approximate="tanh")

        steps = -(-depth // TERMS[left.dtype])
        sums = torch.int32 if left.dtype == torch.int8 else torch.float32
        no_parts = torch.empty(0, 0, 0, 0, device="cuda", dtype=sums)
        arguments = (left[None], right[None], steps, 4, None, inputs, output[None], no_parts)

        def ours() -> Any:
            kernels.fused_gemm(*arguments)
            return output

        calls: Calls = {"PyTorch": theirs, "ours": ours}
        if rows == SIDE:
            calls["Triton"] = triton_kernels.gemm(left, right, bias, torch.empty_like(output))
        report(f"{title}, {rows} by {cols} by {depth}", calls, exact, 2 * rows * cols * depth)

    a, b, bias = normal(rows, depth), normal(cols, depth), normal(cols)
    small = b / depth**0.5
    fused = partial(torch._addmm_activation, bias, a, small.t(), use_gelu=True)
    compare("bf16 with bias and GELU", fused, a, small, bias)
    x, y = ((it * 30).to(torch.int8) for it in (a, b))
    compare("i8", partial(torch._int_mm, x, y.t()), x, y, None)
    x, y = (it.to(torch.float8_e4m3fn) for it in (a, b))
    one = torch.ones((), device="cuda")
    scaled = partial(torch._scaled_mm, x, y.t(), one, one, out_dtype=torch.bfloat16)
    compare("FP8", scaled, x, y, None)


def main(paths: list[str]) -> None:
    torch.manual_seed(1)
    versions = f"PyTorch {torch.__version__}, Triton {triton.__version__}"
    print(f"{torch.cuda.get_device_name()}, {versions}")
    builds = [warpsmith.load(path) for path in paths]
    for tokens in (SIDE, 1237):
        for size in (64, 128):
            for is_causal in (False, True):
                attention(builds, tokens, size, is_causal)
    products(builds[0], SIDE, SIDE, SIDE)
    # PyTorch's 8-bit products need multiples of 16, except for the rows.
    products(builds[0], 3001, 3024, 2000)


if __name__ == "__main__":
    main(sys.argv[1:])
