"""Turns the arguments of a call into the kernel's parameters and the storages behind them."""

from __future__ import annotations

import gc
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, SupportsFloat, SupportsInt, cast

from .link import Argument, TensorMap, memory

Signature = str | tuple["Signature", ...]


class Storage(Protocol):
    def data_ptr(self) -> int: ...
    def nbytes(self) -> int: ...
    def cpu(self) -> Storage: ...


class Tensor(Protocol):
    shape: Sequence[int]

    def data_ptr(self) -> int: ...
    def stride(self) -> Sequence[int]: ...
    def untyped_storage(self) -> Storage: ...


class Descriptor(Protocol):
    base: Tensor
    shape: Sequence[int]
    strides: Sequence[int]
    padding: str


class Unmodelled(Exception):
    """The launch cannot be described, which says nothing against it."""


_DTYPES = {
    "i1": "bool", "u1": "bool", "fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64",
    "fp8e4nv": "float8_e4m3fn", "fp8e4b8": "float8_e4m3fnuz", "fp8e5": "float8_e5m2", "fp8e5b16": "float8_e5m2fnuz",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}  # fmt: skip

_FLOATS = {"fp16": "<e", "bf16": "<f", "fp32": "<f", "f32": "<f", "fp64": "<d"}


def _scalar(name: str, kind: str, value: object) -> Argument:
    if kind not in _FLOATS:
        return {"name": name, "bits": int(cast(SupportsInt, value)) % 2**64}
    number = float(cast(SupportsFloat, value))
    try:
        packed = struct.pack(_FLOATS[kind], number)
    except OverflowError:  # where C's conversion gives an infinity
        packed = struct.pack(_FLOATS[kind], number * float("inf"))
    return {"name": name, "bits": int.from_bytes(packed[2:] if kind == "bf16" else packed, "little")}


class Parameters:
    def __init__(self, tensor_maps: Sequence[Mapping[str, object]] | None) -> None:
        self.list: list[Argument] = []
        self.storages: dict[tuple[int, int], Storage] = {}
        self._tensor_maps = iter(tensor_maps or ())

    def add(self, name: str, kind: Signature, value: object) -> None:
        if isinstance(kind, tuple):
            for i, member in enumerate(cast(Sequence[object], value)):
                self.add(f"{name}_{i}", kind[i], member)
        elif kind.startswith("tensordesc"):
            self._add_descriptor(name, kind, cast(Descriptor, value))
        elif kind.startswith("*") and not isinstance(value, int):
            self._add_tensor(name, kind.lstrip("*k"), value)
        elif kind != "constexpr":
            self.list.append(_scalar(name, kind, value))

    def _keep(self, name: str, value: object) -> Tensor:
        # triton.reinterpret wraps a tensor.
        tensor = cast(Tensor, value if hasattr(value, "untyped_storage") else getattr(value, "base", value))
        if not hasattr(tensor, "untyped_storage"):
            raise Unmodelled(f"`{name}` is a {type(value).__name__}, and only PyTorch's tensors tell where their memory ends")
        storage = tensor.untyped_storage()
        self.storages[storage.data_ptr(), storage.nbytes()] = storage
        return tensor

    def _add_tensor(self, name: str, element: str, value: object) -> None:
        tensor = self._keep(name, value)
        argument: Argument = {"name": name, "bits": tensor.data_ptr()}
        if element in _DTYPES:
            argument["dtype"] = _DTYPES[element]
        if element in _DTYPES and tensor is value and hasattr(tensor, "stride"):
            argument["shape"], argument["strides"] = list(tensor.shape), list(tensor.stride())
        self.list.append(argument)

    def _add_descriptor(self, name: str, kind: str, descriptor: Descriptor) -> None:
        def add_extents(shape_kind: str) -> None:
            self.list += [_scalar(f"{name}_shape{i}", shape_kind, n) for i, n in enumerate(descriptor.shape)]
            self.list += [_scalar(f"{name}_stride{i}", "i64", n) for i, n in enumerate(descriptor.strides)]

        layout = next(self._tensor_maps, None)
        if layout is None:  # a GPU without such maps gets the parts
            self._add_tensor(name, kind.removeprefix("tensordesc<").partition("[")[0], descriptor.base)
            add_extents("i64")
            self.list.append(_scalar(f"{name}_padding", "i1", descriptor.padding == "nan"))
        elif "swizzle" not in layout or layout["fp4_padded"]:
            raise Unmodelled(f"the descriptor `{name}` is not one of NVIDIA's unpacked tensor maps")
        else:
            tensor_map = TensorMap(
                address=self._keep(name, descriptor.base).data_ptr(),
                element_type=cast(int, layout["elem_type"]),
                element_bytes=cast(int, layout["elem_size"]),
                swizzle=cast(int, layout["swizzle"]),
                fills_nan=descriptor.padding == "nan",
                shape=list(descriptor.shape),
                strides=list(descriptor.strides),
                box=list(cast(Sequence[int], layout["block_size"])),
            )
            self.list.append({"name": name, "tensor_map": tensor_map})
        add_extents("i32")

    def follow_addresses(self) -> None:
        """Adds the storages that integers point into, for a kernel that makes pointers of such."""
        words = {argument.get("bits", 0) for argument in self.list}
        wide = [argument["bits"] for argument in self.list if argument.get("dtype") in ("int64", "uint64")]
        for (address, size), storage in self.storages.items():
            if any(address <= pointer < address + size for pointer in wide):
                copy = storage.cpu()
                words.update(memory(copy.data_ptr(), size // 8 * 8).cast("Q"))
        for address, size, storage in _live_storages():
            if any(address <= word < address + size for word in words):
                self.storages[address, size] = storage


def _live_storages() -> Iterator[tuple[int, int, Storage]]:
    import torch

    for candidate in gc.get_objects():
        if issubclass(type(candidate), torch.Tensor):
            try:
                storage = candidate.untyped_storage()
                yield storage.data_ptr(), storage.nbytes(), storage
            except (RuntimeError, NotImplementedError):  # a sparse or fake tensor has none
                continue
