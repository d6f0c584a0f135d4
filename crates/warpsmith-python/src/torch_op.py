"""Registers a kernel as a PyTorch operator. The extension module runs this file on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from warpsmith import Kernel

SCHEMA_TYPES = {
    "input": "Tensor",
    "bool": "bool",
    "int": "SymInt",
    "ints": "SymInt[]",
    "float": "float",
    "floats": "float[]",
    "number": "Scalar",
}


def torch_op(
    name: str,
    kernel: "Kernel",
    *,
    outputs: Callable[..., Any] | None = None,
    backward: "Kernel | None" = None,
) -> Callable[..., Any]:
    if name.count("::") != 1:
        raise ValueError(f"the name {name!r} needs a namespace, as in 'mine::softmax'")
    taken, returned = split(kernel)
    inputs = [key for key, kind in kernel.parameters if kind == "input"]
    if not returned or not (inputs or outputs):
        raise TypeError(f"{kernel!r} needs an output, and an input or `outputs`, to be an operator")

    def allocate(*args: Any) -> Any:
        if outputs is not None:
            return outputs(*args)
        first = args[taken.index(inputs[0])]
        results = tuple(first.new_zeros(first.shape) for _ in returned)
        return results if len(results) > 1 else results[0]

    def run(*args: Any) -> Any:
        results = allocate(*args)
        if len(as_tuple(results)) != len(returned):
            raise TypeError(f"`outputs` must return a tensor for each of {', '.join(returned)}")
        arguments = dict(zip(taken, map(with_adjacent_columns, args)))
        kernel(**arguments, **dict(zip(returned, as_tuple(results))))
        return results

    # Checked first, so that a failure registers nothing.
    if backward is not None:
        check_backward(backward, taken, inputs, returned)
    parameters = [f"{SCHEMA_TYPES[kind]} {key}" for key, kind in kernel.parameters if key in taken]
    results = ", ".join(["Tensor"] * len(returned))
    schema = f"({', '.join(parameters)}) -> " + (f"({results})" if len(returned) > 1 else results)
    op = torch.library.custom_op(name, run, mutates_args=(), schema=schema)
    op.register_fake(allocate)
    if backward is not None:
        add_backward(op, name, backward, taken, returned)
    operator: Callable[..., Any] = op
    return operator


def split(kernel: "Kernel") -> tuple[list[str], list[str]]:
    """The names of the parameters that an operator takes, and of those that it returns."""
    for key, kind in kernel.parameters:
        if kind != "output" and kind not in SCHEMA_TYPES:
            raise TypeError(f"PyTorch has no type for the parameter `{key}` of {kernel!r}")
    returned = [key for key, kind in kernel.parameters if kind == "output"]
    return [key for key, _ in kernel.parameters if key not in returned], returned


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, (tuple, list)) else (results,)


def with_adjacent_columns(value: Any) -> Any:
    is_spread = isinstance(value, torch.Tensor) and value.dim() > 0 and value.stride(-1) != 1
    return value.contiguous() if is_spread else value


def check_backward(
    kernel: "Kernel", taken: list[str], inputs: list[str], returned: list[str]
) -> None:
    known = [*taken, *returned, *(f"grad_{key}" for key in returned)]
    for keys, allowed in zip(split(kernel), [known, [f"grad_{key}" for key in inputs]]):
        for key in keys:
            if key not in allowed:
                names = ", ".join(allowed)
                raise TypeError(f"the parameter `{key}` of {kernel!r} must be named one of {names}")


def add_backward(
    op: Any, name: str, kernel: "Kernel", taken: list[str], returned: list[str]
) -> None:
    needed, gradients = split(kernel)
    parameters = [
        f"Tensor(a{index}!) {key}" if key in gradients else f"{SCHEMA_TYPES[kind]} {key}"
        for index, (key, kind) in enumerate(kernel.parameters)
    ]

    def run(*args: Any) -> None:
        kernel(*map(with_adjacent_columns, args))

    # An operator too, so that `torch.compile` can trace the backward pass.
    schema = f"({', '.join(parameters)}) -> ()"
    fill = torch.library.custom_op(f"{name}_backward", run, mutates_args=gradients, schema=schema)

    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        values = dict(zip([*taken, *returned], [*inputs, *as_tuple(output)]))
        tensors = {key: it for key, it in values.items() if isinstance(it, torch.Tensor)}
        ctx.numbers = {key: it for key, it in values.items() if key not in tensors}
        ctx.layouts = {f"grad_{key}": (it.shape, it.dtype) for key, it in tensors.items()}
        ctx.saved_names = [key for key in needed if key in tensors]
        ctx.save_for_backward(*(tensors[key] for key in ctx.saved_names))

    def differentiate(ctx: Any, *grads: torch.Tensor) -> tuple[Any, ...]:
        values = ctx.numbers | dict(zip(ctx.saved_names, ctx.saved_tensors))
        values |= {f"grad_{key}": grad.contiguous() for key, grad in zip(returned, grads)}
        for key, is_needed in zip(taken, ctx.needs_input_grad):
            if is_needed and f"grad_{key}" not in gradients:
                raise RuntimeError(f"`{key}` requires grad, and {kernel!r} has no `grad_{key}`")
        for key in gradients:
            shape, dtype = ctx.layouts[key]
            values[key] = grads[0].new_zeros(shape, dtype=dtype)
        fill(*(values[key] for key, _ in kernel.parameters))
        return tuple(values[f"grad_{key}"] if f"grad_{key}" in gradients else None for key in taken)

    op.register_autograd(differentiate, setup_context=save)
