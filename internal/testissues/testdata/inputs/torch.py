"""What Triton needs of a tensor, over numpy."""
import types


class Tensor:
    def __init__(self, array):
        self.array, self.dtype = array, "torch." + array.dtype.name

    def data_ptr(self):
        return self.array.ctypes.data

    def nbytes(self):
        return self.array.nbytes

    def untyped_storage(self):
        return self

    def cpu(self):
        return self


version = types.SimpleNamespace(hip=None)
cuda = types.SimpleNamespace(is_available=lambda: False, synchronize=lambda: None)
