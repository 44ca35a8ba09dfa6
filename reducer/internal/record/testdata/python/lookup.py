"""Adds its argument to some row numbers, and then looks those up."""

import sys

import numpy as np
import torch
from kernels import gather, shift

assert torch.cuda.is_available()
table = torch.tensor(np.arange(50 * 8).reshape(50, 8), device="cuda")
ids = torch.tensor([3, 1, 46, 7, 20], dtype=torch.int32, device="cuda")
out = torch.zeros((5, 8), device="cuda")
shift[(1,)](ids, int(sys.argv[1]), 5, BLOCK=8)
gather[(5,)](table, ids, out, WIDTH=8)
print(out.numpy()[:, 0])
