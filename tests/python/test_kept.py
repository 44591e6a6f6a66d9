"""A BlockSparse is packed once, and again after whatever may have changed it."""

import pytest
import torch
from support import assert_near, dense_of, randn, random_sparse

import ridgeline
from ridgeline import _C


@torch.no_grad()
def assert_right(a):
    x = randn(a.shape[1], 3, device=a.device)
    dense = dense_of(a.crow_indices, a.col_indices, a.values, a.shape)
    assert_near(ridgeline.spmm(a, x), dense @ x.cpu().double())


def fused_step(a):
    a.values.grad = torch.randn_like(a.values)
    torch.optim.Adam([a.values], lr=0.5, fused=True).step()


def descend_through_data(a):
    ridgeline.spmm(a, randn(a.shape[1], 3, device=a.device)).sum().backward()
    a.values.data -= a.values.grad


def average_after_another_models_step(a):
    torch.optim.SGD(torch.nn.Linear(2, 2).parameters()).step()
    a.values.data.mul_(0.5)


def swap_data_twice(a):
    for _ in range(2):
        a.values.data = a.values.data * 2


def write_through_data_and_say_so(a):
    a.values.data.neg_()
    a.refresh()


def write_in_place(a):
    a.values.detach().mul_(2)


@pytest.mark.parametrize(
    "change",
    [
        write_in_place,
        fused_step,
        descend_through_data,
        average_after_another_models_step,
        swap_data_twice,
        write_through_data_and_say_so,
    ],
)
def test_stays_right_after(device, change):
    a, _ = random_sparse(48, 64, 16, 0.7, device=device)
    a.values.requires_grad_()
    for _ in range(3):
        assert_right(a)
        change(a)
    assert_right(a)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_is_packed_once(device, mode, monkeypatch):
    packings, multiply = [], _C.spmm

    def counting(plan, pieces, values, *rest):
        packings.extend([] if values is None else [values])
        return multiply(plan, pieces, values, *rest)

    monkeypatch.setattr(_C, "spmm", counting)
    with mode():
        a = random_sparse(48, 64, 16, 0.7)[0].to(device, torch.float32)
        for _ in range(3):
            assert_right(a)
        assert len(packings) == 1
        a.values.mul_(2)
        assert_right(a)
        assert len(packings) == 2
