import numpy as np
import pytest
import torch
from kernels import centre, gather, product, reverse


@pytest.mark.parametrize(("factor", "result"), [(torch.float16, torch.float32), (torch.int8, torch.int32)])
def test_product(factor, result):
    a, b = np.random.default_rng(1).integers(-4, 5, (2, 64, 64))
    c = torch.zeros((64, 64), dtype=result, device="cuda")
    product[(1,)](torch.tensor(a, factor, device="cuda"), torch.tensor(b, factor, device="cuda"), c, 64)
    assert (c.numpy() == a @ b).all()


def test_reverse_is_a_race():
    reverse[(1,)](torch.tensor(np.arange(128), device="cuda"), WIDTH=128)


def test_gather_overruns():
    gather[(1,)](torch.zeros((2, 8), device="cuda"), torch.tensor([2], torch.int32, device="cuda"), torch.zeros(8, device="cuda"), WIDTH=8)


def test_centre():
    x, sums = torch.tensor(np.arange(24).reshape(3, 8), device="cuda"), torch.zeros(8, device="cuda")
    centre[(1,)](x, sums, 3, WIDTH=8)
    assert (x.numpy() == np.arange(8) - 3.5).all() and (sums.numpy() == 3).all()
