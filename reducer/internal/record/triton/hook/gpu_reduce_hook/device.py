"""What Triton asks of a GPU, answered without one."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Sequence
from types import ModuleType

from triton.backends import backends
from triton.backends.compiler import GPUTarget

from .limits import LIMITS


class _Utilities:
    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": LIMITS.shared_memory_per_block_optin,
            "max_num_regs": LIMITS.regs_per_multiprocessor,
            "multiprocessor_count": LIMITS.multi_processor_count,
            "warpSize": LIMITS.warp_size,
            "max_threads_per_sm": LIMITS.max_threads_per_multi_processor,
            "sm_clock_rate": 1_000_000,
            "mem_clock_rate": 1_000_000,
            "mem_bus_width": 4096,
        }

    def load_binary(self, name: str, binary: bytes, shared: int, device: object) -> tuple[int, int, int, int, int]:
        """Returns a module, a function, its registers and spills, and the most threads that it may have."""
        return 1, 1, 32, 0, LIMITS.max_threads_per_block

    def set_printf_fifo_size(self, size: int) -> None:
        pass


def _run_once(call: Callable[[], object], *, quantiles: Sequence[float] | None = None, **options: object) -> float | list[float]:
    """Autotuning runs each configuration once, so that each is checked, and then takes the first."""
    call()
    return 1.0 if quantiles is None else [1.0] * len(quantiles)


class Driver:
    utils = _Utilities()

    @staticmethod
    def is_active() -> bool:
        return True

    def launcher_cls(self, source: object, metadata: object) -> Callable[..., None]:
        return lambda *arguments: None

    def get_current_target(self) -> GPUTarget:
        if LIMITS.gcnArchName:
            return GPUTarget("hip", LIMITS.gcnArchName, LIMITS.warp_size)
        return GPUTarget("cuda", 10 * LIMITS.major + LIMITS.minor, LIMITS.warp_size)

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return LIMITS.major, LIMITS.minor

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> object:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> ModuleType:
        return sys.modules["torch.cuda"]

    def get_benchmarker(self) -> Callable[..., float | list[float]]:
        return _run_once

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: None) -> None:
        pass


class _Absent:
    @staticmethod
    def is_active() -> bool:
        return False


def install() -> None:
    for name, backend in backends.items():
        is_ours = backend.compiler.supports_target(Driver().get_current_target())
        backends[name] = dataclasses.replace(backend, driver=Driver if is_ours else _Absent)
