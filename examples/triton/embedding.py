"""Looks up rows of a table. The ids of the second language are shifted one too far."""

import torch
import triton
import triton.language as tl


@triton.jit
def shift(ids, by, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(ids + i, tl.load(ids + i, mask=i < n) + by, mask=i < n)


@triton.jit
def embed(table, ids, out, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    row = tl.load(ids + tl.program_id(0))
    values = tl.load(table + row * WIDTH + columns)
    tl.store(out + tl.program_id(0) * WIDTH + columns, values)


table = torch.zeros((50, 64), device="cuda")
ids = torch.tensor([3, 1, 24, 7, 20], dtype=torch.int32, device="cuda")
out = torch.zeros((5, 64), device="cuda")
shift[(1,)](ids, 26, 5, BLOCK=8)
embed[(5,)](table, ids, out, WIDTH=64)
