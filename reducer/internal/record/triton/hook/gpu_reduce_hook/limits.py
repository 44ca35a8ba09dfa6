"""The GPU that a program sees when there is none."""

from __future__ import annotations

from dataclasses import dataclass

from . import ARCH

# What one block may have, in KiB, where that is not the least of its vendor.
_SHARED = {"sm_80": 163, "sm_87": 163, "sm_90": 227, "sm_100": 227, "sm_103": 227, "sm_75": 64, "sm_70": 96, "gfx950": 160}


@dataclass(frozen=True)
class Limits:
    """Has the names of torch.cuda.get_device_properties."""

    major: int
    minor: int
    warp_size: int
    shared_memory_per_block_optin: int
    gcnArchName: str = ""
    name: str = f"gpu-reduce emulator ({ARCH})"
    multi_processor_count: int = 4  # few, as persistent kernels launch a program for each
    regs_per_multiprocessor: int = 64 << 10
    max_threads_per_block: int = 1024
    max_threads_per_multi_processor: int = 2048
    shared_memory_per_block: int = 48 << 10
    total_memory: int = 16 << 30
    L2_cache_size: int = 32 << 20


def _limits() -> Limits:
    if ARCH.startswith("gfx"):
        major = int(ARCH[3:-2])
        return Limits(major, int(ARCH[-2], 16), 64 if major == 9 else 32, _SHARED.get(ARCH, 64) << 10, ARCH)
    major, minor = divmod(int(ARCH.removeprefix("sm_") or 0), 10)
    return Limits(major, minor, 32, _SHARED.get(ARCH, 99) << 10)


LIMITS = _limits()
