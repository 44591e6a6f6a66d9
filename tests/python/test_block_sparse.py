"""The matrix, its conversions, and its products with their gradients."""

import copy
import pickle
import random

import numpy as np
import pytest
import scipy.sparse
import torch
from support import assert_near, dense_of, randn, random_sparse, wide

import ridgeline
from ridgeline import BlockSparse


def oddly_laid_out(x, rng):
    match rng.randrange(4):
        case 0 if x.dim() > 1:
            return x.transpose(0, -1).contiguous().transpose(0, -1)
        case 1:
            return torch.stack([x, x], -1)[..., 1]
        case 2:
            return torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape)
    return x


@pytest.mark.parametrize("seed", range(24))
def test_products_and_gradients_match_float64(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    dtype, block = rng.choice([torch.float16, torch.bfloat16]), rng.choice([16, 32, 48, 64, 128])
    rows, cols = (rng.choice([rng.randint(1, 300), block * rng.randint(1, 4)]) for _ in "rc")
    a, _ = random_sparse(rows, cols, block, rng.choice([0, 0.3, 0.7, 1]), dtype, device)
    a = a.to(rng.choice([dtype, torch.float32, torch.float64]))
    a.values.requires_grad_()
    is_linear = seed % 2
    shape = rng.choice([(cols,), (5, cols), (2, 3, cols), (0, cols), (200, cols)])
    shape = shape if is_linear else shape[-2:][::-1]
    x = oddly_laid_out(randn(*shape, dtype=dtype, device=device), rng).requires_grad_()
    bias = randn(rows, dtype=rng.choice([dtype, torch.float32]), device=device, grad=True)
    x64, values64, bias64 = wide(x), wide(a.values), wide(bias)
    w64 = dense_of(a.crow_indices, a.col_indices, values64, a.shape) + 0 * values64.sum()

    y = ridgeline.linear(x, a, bias) if is_linear else ridgeline.spmm(a, x)
    y64 = x64 @ w64.T + bias64 if is_linear else w64 @ x64
    assert y.dtype == dtype and y.is_contiguous()
    assert_near(y, y64)
    dy = randn(*y.shape, dtype=dtype, device=device)
    y.backward(dy)
    y64.backward(wide(dy))
    assert_near(x.grad, x64.grad)
    assert_near(a.values.grad, values64.grad, torch.float32 if a.dtype.itemsize > 2 else dtype)
    if is_linear:
        assert_near(bias.grad, bias64.grad)


def test_oblong_and_unsorted_blocks(device):
    crow, col = torch.tensor([0, 2, 3]), torch.tensor([2, 0, 1])
    values = randn(3, 32, 16, device=device, grad=True)
    a, x = BlockSparse(crow, col, values, (64, 48)), randn(48, 9, device=device)
    values64 = wide(values)
    w64 = dense_of(crow, col, values64, a.shape)
    y = ridgeline.spmm(a, x)
    assert_near(y, w64 @ wide(x))
    y.sum().backward()
    (w64 @ wide(x)).sum().backward()
    assert_near(values.grad, values64.grad)
    assert a.to_torch().col_indices().tolist() == [0, 2, 1]
    assert a.to_torch().to_dense().cpu().double().equal(w64)


def test_what_lies_past_the_edge_is_ignored(device):
    a, dense = random_sparse(20, 24, 16, 1, device=device)
    a.values[a.values == 0] = float("nan")
    x = randn(3, 24, device=device)
    assert_near(ridgeline.linear(x, a), wide(x) @ dense.T)


def test_sddmm(device, dtype):
    a, _ = random_sparse(96, 64, 32, 0.6, device=device)
    x, y = randn(96, 50, dtype=dtype, device=device), randn(64, 50, dtype=dtype, device=device)
    blocks = ridgeline.sddmm(a, x, y, dtype=torch.float32)
    stored = dense_of(a.crow_indices, a.col_indices, torch.ones_like(blocks), a.shape)
    found = dense_of(a.crow_indices, a.col_indices, blocks, a.shape)
    assert_near(found, wide(x) @ wide(y).T * stored, torch.float32)


def test_with_values_passes_the_gradient_on(device):
    a, dense = random_sparse(64, 64, 16, device=device)
    gain, x = randn(1, device=device, dtype=torch.float32, grad=True), randn(64, 8, device=device)
    ridgeline.spmm(a.with_values(a.values * gain), x).sum().backward()
    assert_near(gain.grad, (dense @ wide(x)).sum().view(1), roundings=10)


@pytest.mark.parametrize("shape", [(64, 96), (50, 70), (0, 32), (32, 0)])
def test_dense_round_trip(device, shape):
    a, dense = random_sparse(*shape, 16, device=device)
    assert (a.shape, a.block, a.device.type) == (shape, (16, 16), device)
    assert a.to_dense().cpu().double().equal(dense)
    assert ridgeline.spmm(a, randn(shape[1], 3, device=device) * 0).count_nonzero() == 0


def test_torch_round_trip(device):
    a, dense = random_sparse(64, 96, 32, device=device)
    bsr = dense.to(device, torch.bfloat16).to_sparse_bsr(32)
    assert BlockSparse.from_torch(bsr).to_dense().cpu().double().equal(dense)
    back = a.to_torch()
    assert back.layout is torch.sparse_bsr and back.values().equal(bsr.values())
    assert back.crow_indices().tolist() == bsr.crow_indices().tolist()
    assert back.col_indices().tolist() == bsr.col_indices().tolist()


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr", "bsc"])
def test_any_sparse_layout_is_reblocked(layout):
    dense = torch.randn(40, 72) * (torch.rand(40, 72) < 0.01)
    convert = getattr(dense, f"to_sparse_{layout}")
    sparse = convert((4, 8)) if layout[0] == "b" else convert()
    assert BlockSparse.from_torch(sparse, 16).to_dense().equal(dense)
    with pytest.raises(ValueError, match="block must be given"):
        BlockSparse.from_torch(sparse)


@pytest.mark.parametrize("shape", [(64, 96), (50, 70)])
@pytest.mark.parametrize("layout", ["csr", "coo", "bsr", "lil", "dok"])
def test_scipy_round_trip(shape, layout):
    matrix = scipy.sparse.random_array(shape, density=0.004, format=layout, rng=1)
    a = BlockSparse.from_scipy(matrix, 16)
    assert a.density < 1
    np.testing.assert_array_equal(a.to_dense().numpy(), matrix.toarray())
    np.testing.assert_array_equal(a.to_scipy().toarray(), matrix.toarray())


def test_scipy_duplicates_are_summed_and_integers_kept():
    matrix = scipy.sparse.coo_matrix(([2, 3, 7], ([1, 1, 20], [4, 4, 0])), shape=(21, 5))
    np.testing.assert_array_equal(BlockSparse.from_scipy(matrix, 16).to_dense(), matrix.toarray())


def test_copies_are_independent(device):
    a, dense = random_sparse(32, 32, 16, 1, device=device)
    x = randn(32, 4, device=device)
    ridgeline.spmm(a, x)
    copies = copy.deepcopy(a), pickle.loads(pickle.dumps(a))
    a.values.zero_()
    for other in copies:
        assert_near(ridgeline.spmm(other, x), dense @ wide(x))
    assert ridgeline.spmm(a, x).count_nonzero() == 0


@pytest.mark.parametrize(
    ("crow", "col", "block", "message"),
    [
        ([0, 1, 2], [0, 2], 16, "col_indices holds 2"),
        ([0, 1, 2], [0, -1], 16, "col_indices holds -1"),
        ([0, 1, 2], [0, 1 << 32], 16, "col_indices holds 4294967296"),
        ([0, 2, 2], [1, 1], 16, "names a block twice"),
        ([0, 3, 2], [0, 1], 16, "crow_indices must rise"),
        ([0, 2], [0, 1], 16, "crow_indices has 2 entries"),
        ([0, 1, 2], [0], 16, "col_indices has 1 entries"),
        ([0, 1, 2], [0, 1], 8, "values has blocks of 8 x 8"),
    ],
)
def test_bad_arrays_are_refused(crow, col, block, message):
    with pytest.raises(ValueError, match=message):
        BlockSparse(torch.tensor(crow), torch.tensor(col), torch.ones(2, block, block), (32, 32))


def test_the_block_of_a_matrix_makes_another():
    a = ridgeline.BlockSparse.from_dense(torch.eye(64), 32)
    assert ridgeline.BlockSparse.from_dense(torch.eye(64), a.block).block == (32, 32)
    assert ridgeline.nn.BlockSparseLinear(64, 64, block=a.block).weight.block == (32, 32)
    with pytest.raises(TypeError, match="two equal ones"):
        ridgeline.BlockSparse.from_dense(torch.eye(64), (16, 32))
