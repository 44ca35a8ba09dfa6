"""Lets the kernels that torch.compile has written tune themselves without a GPU."""

from __future__ import annotations

from collections.abc import Callable

from torch._dynamo.device_interface import CudaInterface
from torch._inductor.runtime.benchmarking import benchmarker


def _run_once(fn: Callable[[], object], **options: object) -> float:
    fn()
    return 1.0


def install() -> None:
    CudaInterface.get_raw_stream = staticmethod(lambda device: 0)
    benchmarker.benchmark = _run_once
