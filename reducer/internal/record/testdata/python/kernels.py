import triton
import triton.language as tl


@triton.jit
def shift(ids_ptr, by, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(ids_ptr + i, tl.load(ids_ptr + i, mask=i < n) + by, mask=i < n)  # the cause


@triton.jit
def gather(table, ids_ptr, out, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    row = tl.load(ids_ptr + tl.program_id(0))
    values = tl.load(table + row * WIDTH + columns)  # the overrun
    tl.store(out + tl.program_id(0) * WIDTH + columns, values)


@triton.autotune([triton.Config({"DEPTH": 64}, num_stages=3), triton.Config({"DEPTH": 32}, num_stages=2)], key=["depth"])
@triton.jit
def product(a, b, c, depth, DEPTH: tl.constexpr):
    side, inner = tl.arange(0, 64), tl.arange(0, DEPTH)
    total = tl.zeros((64, 64), c.dtype.element_ty)
    for k in range(0, depth, DEPTH):
        total = tl.dot(tl.load(a + side[:, None] * depth + k + inner), tl.load(b + (k + inner[:, None]) * 64 + side), total, out_dtype=total.dtype)
    tl.store(c + side[:, None] * 64 + side, total)


@triton.jit
def centre(x, sums, rows, WIDTH: tl.constexpr):
    """Works in place on rows so short that most threads only repeat the work of others."""
    columns = tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), tl.float32)
    for row in range(rows):
        values = tl.load(x + row * WIDTH + columns)
        total += tl.exp(values - values)
        tl.store(x + row * WIDTH + columns, values - tl.sum(values) / WIDTH)
    tl.store(sums + columns, total)


@triton.jit
def reverse(x, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    tl.store(x + columns, tl.load(x + WIDTH - 1 - columns))  # the race
