"""Wraps CompiledKernel.run, which lies below autotuning and has the IR, the grid and the arguments."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
import unittest
from collections.abc import Callable, Sequence

import triton
from triton.compiler import CompiledKernel, make_backend

from . import ARCH, device, link, source
from .arguments import Parameters, Unmodelled

# Between the grid and the kernel's own arguments: a stream, a function, two records and two hooks.
_LAUNCHER_ARGUMENTS = 6
_OPTIONS = ("num_warps", "num_stages", "num_ctas", "debug", "enable_fp_fusion", "launch_cooperative_grid")

__tracebackhide__ = True  # for pytest


class NotJudged(unittest.SkipTest):
    """Has pytest and unittest skip a test whose launch the emulator cannot follow."""


def install() -> None:
    link.current()
    if ARCH:
        device.install()
    launcher_of = CompiledKernel.run.fget

    def run(kernel: CompiledKernel) -> Callable[..., None]:
        launcher = launcher_of(kernel)

        def launch(x: int, y: int, z: int, *rest: object) -> None:
            if min(x, y, z) > 0:
                _record(kernel, [int(x), int(y), int(z)], rest[_LAUNCHER_ARGUMENTS:], lambda: launcher(x, y, z, *rest))

        return launch

    CompiledKernel.run = property(run)


def _caller() -> link.Line:
    libraries = [__file__, triton.__file__, getattr(sys.modules.get("torch"), "__path__", [os.devnull])[0] + os.sep]
    folders = tuple(os.path.dirname(library) + os.sep for library in libraries)
    for frame, line in traceback.walk_stack(sys._getframe()):
        path = frame.f_code.co_filename
        if not path.startswith((*folders, "<")):
            directory, file = os.path.split(os.path.abspath(path))
            return link.Line(directory=directory, file=file, line=line, function=frame.f_code.co_name)
    return link.Line(directory="", file="", line=0, function="")


def _call(kernel: CompiledKernel, values: Sequence[object]) -> link.Call:
    function, signature, target = kernel.src.fn, kernel.src.signature, kernel.metadata.target
    text, arguments = source.call_of(function, signature, dict(zip(signature, values, strict=False)))
    defaults = make_backend(target).parse_options({})
    for option in _OPTIONS:
        value = getattr(kernel.metadata, option, None)
        if value is not None and value != getattr(defaults, option, value) and option not in signature:
            arguments.append(f"{option}={value!r}")
    arch = f"sm_{target.arch}" if target.backend == "cuda" else target.arch
    return link.Call(function=function.__name__, arguments=", ".join(arguments), source=text, arch=arch)


def _describe(kernel: CompiledKernel, grid: list[int], values: Sequence[object]) -> tuple[link.Request, Parameters]:
    metadata = kernel.metadata
    request = link.Request(
        hash=kernel.hash,
        kernel=kernel.name,
        cpu=metadata.target.arch if metadata.target.backend == "hip" else "",
        grid=grid,
        threads=metadata.num_warps * metadata.target.warp_size,
        cluster=metadata.num_ctas,
        shared_bytes=metadata.shared,
        scratch_bytes=getattr(metadata, "global_scratch_size", 0),
        cooperative=getattr(metadata, "launch_cooperative_grid", False),
        at=_caller(),
    )
    parameters = Parameters(getattr(metadata, "tensordesc_meta", None))
    try:
        if "llir" not in kernel.asm:
            raise Unmodelled("Triton has kept no LLVM IR of it; unset TRITON_STORE_BINARY_ONLY")
        for (name, kind), value in zip(kernel.src.signature.items(), values, strict=False):
            parameters.add(str(name), kind, value)
        if "tt.int_to_ptr" in kernel.asm["ttgir"]:
            parameters.follow_addresses()
    except Unmodelled as reason:
        request["obstacle"] = str(reason)
    request["arguments"] = parameters.list
    request["storages"] = [link.Range(offset=address, size=size) for address, size in parameters.storages]
    if hasattr(kernel.src, "fn"):
        with contextlib.suppress(Unmodelled):  # then the report says that there is no reproducer
            request["call"] = _call(kernel, values)
    return request, parameters


def _record(kernel: CompiledKernel, grid: list[int], values: Sequence[object], launch: Callable[[], None]) -> None:
    request, parameters = _describe(kernel, grid, values)
    recorder = link.current()
    with recorder.lock:
        if kernel.hash not in recorder.modules:
            request["module"] = kernel.asm.get("llir", "")
            recorder.modules.add(kernel.hash)
        if ARCH:
            _emulate(recorder, request, parameters)
        else:
            _watch(recorder, request, parameters, launch)


def _offer(recorder: link.Link, request: link.Request, parameters: Parameters) -> link.Outcome:
    try:
        recorder.send(request)
        if recorder.receive().get("wanted"):
            for (_, size), storage in parameters.storages.items():
                copy = storage.cpu()
                recorder.socket.sendall(link.memory(copy.data_ptr(), size))
        return recorder.receive()
    except BaseException:  # such as a test's time limit
        link.drop()
        raise


def _emulate(recorder: link.Link, request: link.Request, parameters: Parameters) -> None:
    outcome = _offer(recorder, request, parameters)
    print(outcome.get("printed", ""), end="")
    if "error" in outcome:
        raise (NotJudged if outcome.get("skips") else RuntimeError)(outcome["error"]) from None


def _watch(recorder: link.Link, request: link.Request, parameters: Parameters, launch: Callable[[], None]) -> None:
    cuda = triton.runtime.driver.active.get_device_interface()
    if cuda.is_current_stream_capturing():  # waiting for the device would spoil the graph
        request["obstacle"] = "it is captured in a graph; --no-gpu saves such launches"
        _offer(recorder, request, parameters)
        recorder.send(link.Outcome())
        launch()
        return
    cuda.synchronize()
    _offer(recorder, request, parameters)
    outcome = link.Outcome()
    try:
        launch()
        cuda.synchronize()
    except RuntimeError as error:
        outcome["error"] = str(error).partition("\n")[0]
        raise
    finally:
        recorder.send(outcome)
