"""Hands each launch of a Triton kernel to `gpu-reduce record`. Nothing happens until Triton or PyTorch is imported."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# The architecture to compile for. It is empty if kernels are to run on a real GPU.
ARCH = os.environ.get("GPU_REDUCE_TRITON_ARCH", "")


class _AfterImport:
    """A finder that finds nothing, but calls a function once a library is loaded."""

    def __init__(self, library: str, then: Callable[[], None]) -> None:
        self.library, self.then, self.searching = library, then, False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self.library or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return spec
        load = spec.loader.exec_module

        def load_and_install(module: ModuleType) -> None:
            load(module)
            if module.__name__ == self.library:
                self.then()

        spec.loader.exec_module = load_and_install  # type: ignore[method-assign]
        return spec


def _hook_triton() -> None:
    from . import launches

    launches.install()


def _hook_torch() -> None:
    if "torch.overrides" in sys.modules and importlib.util.find_spec("triton"):
        from . import cuda

        cuda.install()


def _hook_inductor() -> None:
    from . import inductor

    inductor.install()


def install() -> None:
    sys.meta_path.insert(0, _AfterImport("triton", _hook_triton))
    if ARCH:
        sys.meta_path.insert(0, _AfterImport("torch", _hook_torch))
        sys.meta_path.insert(0, _AfterImport("torch._inductor.runtime.triton_heuristics", _hook_inductor))
