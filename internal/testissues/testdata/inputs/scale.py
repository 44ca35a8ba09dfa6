import numpy as np
import torch
import triton
import triton.language as tl


@triton.jit
def scale(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + i, 2 * tl.load(x_ptr + i), mask=i < n)


x = torch.Tensor(np.ones(100, np.float32))
y = torch.Tensor(np.zeros(100, np.float32))
scale[(1,)](x, y, 100, BLOCK=128)
