"""Runs lookup.py over a stand-in for a GPU's driver, which computes nothing and faults in the second launch."""

import runpy
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget


def launcher(source, metadata):
    def launch(*arguments):
        if metadata.name == "gather":
            raise RuntimeError("Triton Error [CUDA]: an illegal memory access was encountered")

    return launch


triton.runtime.driver.set_active(
    SimpleNamespace(
        launcher_cls=launcher,
        get_current_target=lambda: GPUTarget("cuda", 80, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_device_interface=lambda: torch.cuda,
        utils=SimpleNamespace(get_device_properties=lambda device: {"max_shared_mem": 1 << 16}, load_binary=lambda *arguments: (1, 1, 32, 0, 1024)),
    )
)
runpy.run_module("lookup")
