"""PyTorch's tensors: on a GPU if there is one, and else on the emulator."""

import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import pytest
import warpsmith
from warpsmith import KernelPanic, Kernels

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NEEDS_GPU = pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")
torch.manual_seed(1)


def floats(*shape: int) -> Any:
    return torch.randn(shape, device=DEVICE)


@pytest.fixture(scope="module")
def softmax(kernels: Kernels) -> Callable[..., Any]:
    return warpsmith.torch_op("tests::softmax", kernels.softmax, backward=kernels.softmax_backward)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_the_dtype_picks_the_instance(kernels: Kernels, dtype: Any) -> None:
    x = floats(1003).to(dtype)[2:]
    out = torch.full_like(x, torch.nan)
    kernels.scale(x, 1.5, out)
    assert torch.equal(out, x * 1.5)


def test_autograd_notices_a_write(kernels: Kernels) -> None:
    weight, x = floats(5).requires_grad_(), floats(5)
    with pytest.raises(ValueError, match="`sum` requires grad"):
        kernels.add(x, x, weight)
    loss = (weight * x).sum()
    kernels.add(weight, weight, x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        kernels.add(x, x, floats(5))


def test_a_tensor_with_no_plain_memory_is_refused(kernels: Kernels) -> None:
    for x in [torch.empty(5, device="meta"), floats(5).to_sparse(), torch._neg_view(floats(5))]:
        with pytest.raises(ValueError, match="`a`"):
            kernels.add(x, floats(5), floats(5))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_an_operator_has_pytorchs_values_and_gradients(softmax: Any, is_compiled: bool) -> None:
    def model(op: Any, x: Any) -> Any:
        return (op(x.t() * 2) * x.t().cos()).sum() + op(x).sum()

    ours = torch.compile(model, fullgraph=True) if is_compiled else model
    for rows in [7, 13]:
        x = floats(rows, 130).requires_grad_()
        found, expected = ours(softmax, x), model(lambda it: it.softmax(1), x)
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(torch.autograd.grad(found, x), torch.autograd.grad(expected, x))


def test_an_operator_passes_pytorchs_own_checks(softmax: Any) -> None:
    torch.library.opcheck(softmax, (floats(3, 40).requires_grad_(),))


def test_an_operator_takes_numbers_and_the_shapes_of_its_outputs(kernels: Kernels) -> None:
    gather = warpsmith.torch_op(
        "tests::gather", kernels.gather, outputs=lambda count, table, _: table.new_empty(count)
    )
    scale = warpsmith.torch_op("tests::scale", kernels.scale)
    table, indices = floats(50), torch.randint(50, (333,), device=DEVICE)
    both = torch.compile(lambda it: scale(gather(len(it), table, it), 2.0), fullgraph=True)
    assert torch.equal(both(indices), table[indices] * 2)
    with pytest.raises(RuntimeError, match="autograd"):
        scale(table.requires_grad_(), 2).sum().backward()
    with pytest.raises(
        TypeError, match="`x` of softmax.* must be named one of a, b, sum, grad_sum"
    ):
        warpsmith.torch_op("tests::add", kernels.add, backward=kernels.softmax)
    with pytest.raises(ValueError, match="needs a namespace"):
        warpsmith.torch_op("add", kernels.add)


@NEEDS_GPU
def test_a_kernel_runs_on_the_current_stream(kernels: Kernels) -> None:
    x, out = floats(1 << 20), floats(1 << 20)
    kernels.add(x, x, out)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(3)
        kernels.add(x, x, out)
        assert not torch.cuda.current_stream().query()
        assert bool((out == 6).all())
        torch.cuda._sleep(200_000_000)
        assert kernels.greatest(len(x), x.fill_(5).int()) == 5


@NEEDS_GPU
def test_a_wrong_device_or_alignment_is_named(kernels: Kernels) -> None:
    with pytest.raises(ValueError, match="`b` is on the CPU, and the one for `a` is on cuda:0"):
        kernels.add(floats(5), floats(5).cpu(), floats(5))
    with pytest.raises(ValueError, match="`gate` is not aligned to 16"):
        kernels.swiglu(floats(17).bfloat16()[1:], floats(16).bfloat16())


@NEEDS_GPU
def test_a_panic_is_raised_once_and_pytorch_goes_on(kernels: Kernels, line_of_gather: int) -> None:
    table, out, bad = floats(10), floats(1), torch.tensor([10], device=DEVICE)
    notices: list[Callable[[], Any]] = [
        warpsmith.synchronize,
        lambda: kernels.add(table, table, floats(10)),
    ]
    for notice in notices:
        kernels.gather(1, table, bad, out)
        torch.cuda.synchronize()
        with pytest.raises(KernelPanic, match=f"lib.rs:{line_of_gather}:"):
            notice()
        notice()
    warpsmith.set_blocking(True)
    try:
        with pytest.raises(KernelPanic):
            kernels.gather(1, table, bad, out)
    finally:
        warpsmith.set_blocking(False)
    kernels.gather(1, table, bad - 1, out)
    assert out[0] == table[9]


@NEEDS_GPU
def test_a_graph_replays_kernels_and_their_panics(kernels: Kernels, softmax: Any) -> None:
    table, out, indices = floats(40), floats(40), torch.arange(40, device=DEVICE)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernels.gather(40, table, indices, out)
        result = softmax(out.view(4, 10))
    for first in [3, 40, 5, 41]:
        table.normal_()
        indices[0] = first
        graph.replay()
        if first < 40:
            warpsmith.synchronize()
            torch.testing.assert_close(result, table[indices].view(4, 10).softmax(1))
        else:
            with pytest.raises(KernelPanic, match=f"the index is {first}"):
                warpsmith.synchronize()


@NEEDS_GPU
def test_an_operator_runs_in_the_graphs_of_torch_compile(softmax: Any) -> None:
    compiled = torch.compile(lambda x: softmax(x + 1) * 2, mode="reduce-overhead", fullgraph=True)
    for _ in range(5):
        x = floats(9, 77)
        torch.testing.assert_close(compiled(x), x.softmax(1) * 2)


@NEEDS_GPU
@pytest.mark.skipif("WARPSMITH_TEST_PTX" not in os.environ, reason="it needs a PTX file")
def test_a_first_call_can_be_captured_and_a_last_panic_is_printed() -> None:
    program = """if True:
        import os, torch, warpsmith
        kernels, graph = warpsmith.load(os.environ["WARPSMITH_TEST_PTX"]), torch.cuda.CUDAGraph()
        x, out = torch.ones(3, device="cuda"), torch.ones(3, device="cuda")
        with torch.cuda.graph(graph):
            kernels.add(x, x, out)
        graph.replay()
        print(out.tolist())
        kernels.add(x, x[:2], out)
    """
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert ran.stdout == "[2.0, 2.0, 2.0]\n", ran.stderr
    assert "the len is 2 but the index is 2" in ran.stderr


@NEEDS_GPU
def test_cupy_has_its_own_current_stream(kernels: Kernels) -> None:
    cupy = pytest.importorskip("cupy")
    x = floats(1 << 20)
    theirs, out = cupy.from_dlpack(x), cupy.zeros(1 << 20, "f4")
    kernels.add(x, theirs, out)
    assert bool((out == 2 * theirs).all())
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(200_000_000)
        theirs.fill(4)
        kernels.add(theirs, theirs, out)
        assert bool((out == 8).all())
        with pytest.raises(ValueError, match="`b` is from a library with another current stream"):
            kernels.add(x, theirs, out)


def test_distilgpt2_predicts_the_same_tokens_with_a_rust_activation(kernels: Kernels) -> None:
    transformers = pytest.importorskip("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    except OSError:
        pytest.skip("the model cannot be downloaded")
    prompt = tokenizer("A compiler turns a program into", return_tensors="pt").to(DEVICE)
    expected = model.to(DEVICE).generate(**prompt, max_new_tokens=16, do_sample=False)

    gelu, calls = warpsmith.torch_op("tests::gelu", kernels.gelu), []

    def activate(x: Any) -> Any:
        calls.append(x.shape)
        return gelu(x.flatten()).view(x.shape)

    for layer in model.transformer.h:
        layer.mlp.act.forward = activate
    assert torch.equal(model.generate(**prompt, max_new_tokens=16, do_sample=False), expected)
    assert len(calls) == 6 * 16
