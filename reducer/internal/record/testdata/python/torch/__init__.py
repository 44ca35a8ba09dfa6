"""A stand-in for PyTorch's CPU build, over numpy. As that does, it refuses the device "cuda"."""

import os
from types import SimpleNamespace

import numpy as np

from . import overrides

float16, float32, int8, int32 = "torch.float16", "torch.float32", "torch.int8", "torch.int32"
_HAS_GPU = "STAND_IN_GPU" in os.environ


class Storage:
    def __init__(self, array):
        self.array = array

    def data_ptr(self):
        return self.array.ctypes.data

    def nbytes(self):
        return self.array.nbytes

    size = nbytes

    def cpu(self):
        return self


class Tensor:
    def __init__(self, array, base=None):
        self.array, self.base = array, array if base is None else base
        self.dtype, self.shape = "torch." + array.dtype.name, array.shape

    def __getitem__(self, index):
        return Tensor(self.array[index], self.base)

    def __setitem__(self, index, value):
        self.array[index] = value

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self):
        return tuple(stride // self.array.itemsize for stride in self.array.strides)

    def untyped_storage(self):
        return Storage(self.base)

    def as_strided(self, shape, strides, offset):
        size = self.array.itemsize
        return Tensor(np.ndarray(shape, self.array.dtype, self.base, offset * size, [stride * size for stride in strides]), self.base)

    def to(self, device):
        return self

    def numpy(self):
        return self.array


@overrides.overridable
def tensor(values, dtype=float32, device="cpu"):
    if device != "cpu" and not _HAS_GPU:
        raise AssertionError("Torch not compiled with CUDA enabled")
    return Tensor(np.array(values, dtype.removeprefix("torch.")))


def zeros(shape, **options):
    return tensor(np.zeros(shape), **options)


class device:
    pass


class Generator:
    pass


version = SimpleNamespace(hip=None)
cuda = SimpleNamespace(is_available=lambda: _HAS_GPU, synchronize=lambda: None, is_current_stream_capturing=lambda: False)
autograd = SimpleNamespace(function=SimpleNamespace(BackwardCFunction=type("BackwardCFunction", (), {"apply": None})))
_C = SimpleNamespace(_nn=SimpleNamespace(_parse_to=None))
