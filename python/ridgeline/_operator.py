"""Registers an operation with `torch.library`, and gives eager calls a short way around it.

The dispatcher costs a Python kernel more host time than the launch does. So a call skips it when
nothing could tell: no compiler, tracer, mode, transform, profiler or tensor subclass is involved.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.compiler import is_compiling

from ridgeline import _C

Result = TypeVar("Result")
Gradients = tuple[Tensor | None, ...]

_library = torch.library.Library("ridgeline", "DEF")


class Operator(Generic[Result]):
    """`kernel` takes the schema's arguments, of which the first is a tensor.

    `fake` takes those arguments and allocates the result. Without `backward`, asking for a
    gradient is an error.
    """

    def __init__(
        self,
        schema: str,
        kernel: Callable[..., Result],
        fake: Callable[..., Result],
        save: Callable[[Any, tuple[Any, ...], Any], None] | None = None,
        backward: Callable[..., Gradients] | None = None,
    ) -> None:
        name = _library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
        op = getattr(torch.ops.ridgeline, name).default
        self._op: Callable[..., Result] = op
        self._kernel = kernel
        # Directly, through autograd, and through the dispatcher.
        self._ways: tuple[Callable[..., Result], ...] = (kernel, op, op)
        arguments = op._schema.arguments
        self._names = [argument.name for argument in arguments]
        # Indices are read on the host, wherever they are.
        self._tensors = tuple(
            position
            for position, argument in enumerate(arguments)
            if "Tensor" in str(argument.type) and "indices" not in argument.name
        )
        _library.impl(name, self._run, "CompositeExplicitAutograd")

        def checked_fake(*args: Any) -> Result:
            self._check_devices(args)
            return fake(*args)

        torch.library.register_fake(op, checked_fake, lib=_library)
        if op._schema.is_mutable:  # Its caller refuses tensors that need a gradient.
            return
        if save is None or backward is None:
            save, backward = _without_gradient(name)
        torch.library.register_autograd(op, backward, setup_context=save, lib=_library)

        def forward(ctx: Any, *args: Any) -> Result:
            result = kernel(*args)
            save(ctx, args, result)
            return result

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(f"ridgeline_{name}", (torch.autograd.Function,), methods)
        # Function.apply only adds the handling of transforms, which take the other way.
        base: Any = super(torch.autograd.Function, function)
        self._ways = (kernel, base.apply, op)

    def __call__(self, *args: Any) -> Result:
        return self._op(*args) if is_compiling() else _C.call(self._ways, self._tensors, args)

    def attempt(self, *args: Any) -> Result | None:
        """Spares the usual eager call its checks in Python, where the kernel makes them all.

        None means that it was refused or is not usual, and that the caller must check and call.
        """
        return None if is_compiling() else _C.attempt(self._ways, self._tensors, args)

    def _check_devices(self, args: tuple[Any, ...]) -> None:
        device = args[0].device
        for index in self._tensors:
            if args[index] is not None and args[index].device != device:
                raise ValueError(
                    f"{self._names[index]} is on {args[index].device}, "
                    f"but {self._names[0]} is on {device}"
                )

    def _run(self, *args: Any) -> Result:
        self._check_devices(args)
        if not (args[0].is_cuda or args[0].is_cpu):
            raise ValueError(f"x is on {args[0].device}, but ridgeline runs on cuda and cpu")
        return self._kernel(*args)


def _refuse(name: str, gradient: Tensor, shape: list[int], dtype: torch.dtype) -> Tensor:
    raise NotImplementedError(
        f"ridgeline's {name} has no gradient; call it under torch.no_grad(), or detach its inputs"
    )


# torch.compile traces a backward pass whether or not it will run. As an operation, the refusal
# waits until it does.
_library.define(
    "no_gradient(str name, Tensor gradient, SymInt[] shape, ScalarType dtype) -> Tensor"
)
_library.impl("no_gradient", _refuse, "CompositeExplicitAutograd")
torch.library.register_fake(
    "ridgeline::no_gradient",
    lambda name, gradient, shape, dtype: gradient.new_empty(shape, dtype=dtype),
    lib=_library,
)


def _without_gradient(name: str) -> tuple[Callable[..., None], Callable[..., Gradients]]:
    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.inputs = [(x.shape, x.dtype) if isinstance(x, Tensor) else None for x in inputs]

    def backward(ctx: Any, *gradients: Tensor) -> Gradients:
        return tuple(
            torch.ops.ridgeline.no_gradient(name, gradients[-1], *like) if needed else None
            for like, needed in zip(ctx.inputs, ctx.needs_input_grad, strict=True)
        )

    return save, backward
