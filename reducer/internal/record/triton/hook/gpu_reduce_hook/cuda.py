"""Makes "cuda" mean the CPU in PyTorch, so that a script written for a GPU runs unchanged."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import cast

import torch
from torch.overrides import TorchFunctionMode

from .limits import LIMITS


def _on_cpu(value: object) -> object:
    is_cuda = value.partition(":")[0] == "cuda" if isinstance(value, str) else isinstance(value, torch.device) and value.type == "cuda"
    return "cpu" if is_cuda else value


class _Redirection(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Callable[..., object], types: object, args: Sequence[object] = (), kwargs: Mapping[str, object] | None = None
    ) -> object:
        options = dict(kwargs or {})
        if function is torch.device or function in (torch.Tensor.to, torch._C._nn._parse_to):
            args = [_on_cpu(argument) for argument in args]
        if function is torch.device and args and args[0] == "cpu":
            args = args[:1]  # without an index
        if options.get("device") is not None:
            options["device"] = "cpu" if isinstance(options["device"], int) else _on_cpu(options["device"])
        if options.get("pin_memory"):
            options["pin_memory"] = False
        return function(*args, **options)


def _redirect_within(owner: type, method: str) -> None:
    """A mode holds neither in a new thread nor in a backward pass."""
    plain: Callable[..., object] = getattr(owner, method)

    def redirected(*arguments: object) -> object:
        with _Redirection():
            return plain(*arguments)

    setattr(owner, method, redirected)


class _Generator(torch.Generator):  # type: ignore[misc]
    def __new__(cls, device: object = "cpu") -> _Generator:  # noqa: PYI034
        return cast(_Generator, super().__new__(cls, _on_cpu(device)))


def _is_program(scope: Mapping[str, object]) -> bool:
    """PyTorch itself is told the truth, or it would call its CUDA libraries."""
    return str(scope.get("__name__")).partition(".")[0] != "torch"


class _Stream(contextlib.nullcontext[None]):
    """Stands for a stream, an event and a device's context. All work is done at once, so none has to wait."""

    cuda_stream = 0

    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__()
        self.recorded = 0.0

    def record(self, stream: object = None) -> None:
        self.recorded = time.perf_counter()

    def elapsed_time(self, end: _Stream) -> float:
        return 1000 * (end.recorded - self.recorded)

    def query(self) -> bool:
        return True

    def synchronize(self, *other: object) -> None:
        pass

    wait = wait_stream = wait_event = synchronize


def _constant(value: object) -> Callable[..., object]:
    return lambda *arguments, **options: value


def install() -> None:
    _Redirection().__enter__()
    _redirect_within(threading.Thread, "_bootstrap_inner")
    _redirect_within(torch.autograd.function.BackwardCFunction, "apply")
    torch.Generator = _Generator
    torch._C._cuda_getCurrentRawStream = _constant(0)
    torch.Tensor.cuda = lambda tensor, *arguments, **options: tensor
    torch.Tensor.pin_memory = lambda tensor, *arguments, **options: tensor.clone()
    torch.Tensor.is_cuda = property(lambda tensor: _is_program(sys._getframe(1).f_globals))
    answers = {
        **dict.fromkeys(("current_device", "_exchange_device", "_maybe_exchange_device"), 0),
        "get_device_capability": (LIMITS.major, LIMITS.minor),
        "get_device_name": LIMITS.name,
        "get_device_properties": LIMITS,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "current_stream": _Stream(),
        "default_stream": _Stream(),
        "mem_get_info": (LIMITS.total_memory, LIMITS.total_memory),
        **dict.fromkeys(("synchronize", "set_device", "set_stream", "empty_cache", "init", "reset_peak_memory_stats")),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, _constant(answer))
    for name in ("Stream", "Event", "stream", "device", "device_of", "_DeviceGuard"):
        setattr(torch.cuda, name, _Stream)
    torch.cuda.is_available = lambda: _is_program(sys._getframe(1).f_globals)
    torch.cuda.device_count = lambda: int(_is_program(sys._getframe(1).f_globals))
