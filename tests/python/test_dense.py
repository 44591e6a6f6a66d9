"""matmul, conv2d, RMSNorm, sum and add, with their gradients."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_near, randn, wide

import ridgeline

TYPES = [torch.float16, torch.bfloat16, torch.float32]


def check(ours, theirs, *inputs, roundings=1):
    """Compares the results, and the gradients of the inputs that want one."""
    inputs64 = [wide(x) for x in inputs]
    results, expected = ours(*inputs), theirs(*inputs64)
    results, expected = (r if isinstance(r, tuple) else (r,) for r in (results, expected))
    for result, result64 in zip(results, expected, strict=True):
        assert result.dtype == inputs[0].dtype
        assert_near(result, result64, roundings=roundings)
    if any(x.requires_grad for x in inputs):
        gradients = [torch.randn_like(result) for result in results]
        torch.autograd.backward(results, gradients)
        torch.autograd.backward(expected, [wide(g) for g in gradients])
        for x, x64 in zip(inputs, inputs64, strict=True):
            assert (x.grad is None) == (x64.grad is None)
            if x.grad is not None:
                assert_near(x.grad, x64.grad, inputs[0].dtype, roundings)


@pytest.mark.parametrize("shape", [(72,), (130, 72), (2, 3, 33), (0, 8), (4, 0)])
@pytest.mark.parametrize("wants", [(True, True), (True, False), (False, True)])
def test_matmul(device, dtype, shape, wants):
    x = randn(*shape, dtype=dtype, device=device, grad=wants[0])
    w = randn(40, shape[-1], dtype=dtype, device=device, grad=wants[1])
    check(lambda x, w: ridgeline.matmul(x, w.T), F.linear, x, w)


def test_matmul_has_a_second_derivative(device):
    def penalty(multiply):
        return lambda x, w: torch.autograd.grad(multiply(x, w).sum(), x, create_graph=True)[0]

    x, w = randn(8, 16, device=device, grad=True), randn(16, 24, device=device, grad=True)
    check(penalty(ridgeline.matmul), penalty(torch.matmul), x, w)


@pytest.mark.parametrize(
    "options", [{}, {"padding": 1}, {"stride": (2, 1), "padding": (0, 2), "dilation": 2}]
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("channels", [1, 3, 64])
def test_conv2d(device, dtype, options, layout, channels):
    x, w = (
        randn(*shape, dtype=dtype, device=device).to(memory_format=layout)
        for shape in [(2, channels, 9, 11), (24, channels, 3, 2)]
    )
    bias = randn(24, dtype=torch.float32, device=device)
    check(
        lambda *a: ridgeline.conv2d(*a, **options), lambda *a: F.conv2d(*a, **options), x, w, bias
    )
    assert ridgeline.conv2d(x, w).is_contiguous(memory_format=torch.channels_last)


def norm64(x, weight=None):
    y = x * (x.square().mean(-1, keepdim=True) + 1e-3).rsqrt()
    return y if weight is None else y * weight


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("weight_kind", [None, *TYPES])
@pytest.mark.parametrize("shape", [(100,), (7, 256), (2, 3, 77), (0, 16)])
def test_rms_norm(device, kind, weight_kind, shape):
    x = randn(*shape[::-1], dtype=kind, device=device).permute(*range(len(shape))[::-1])
    inputs = [x.requires_grad_()]
    if weight_kind:
        inputs.append(randn(shape[-1], dtype=weight_kind, device=device))
        inputs[1].requires_grad_(weight_kind in (kind, torch.float32))
    check(lambda *a: ridgeline.rms_norm(*a, eps=1e-3), norm64, *inputs)


@pytest.mark.parametrize("kind", TYPES)
def test_add_rms_norm(device, kind):
    x, residual = (randn(2, 5, 96, dtype=kind, device=device, grad=True) for _ in "xr")
    check(
        lambda *a: ridgeline.add_rms_norm(*a, eps=1e-3),
        lambda x, residual, weight: (x + residual, norm64(x + residual, weight)),
        *(x, residual, randn(96, dtype=kind, device=device, grad=True)),
        roundings=3,
    )


@pytest.mark.parametrize("options", [{}, {"eps": 0.1}, {"elementwise_affine": False}])
@pytest.mark.parametrize("shape", [24, (3, 24)])
def test_the_rms_norm_layer_is_pytorchs(device, options, shape):
    theirs = torch.nn.RMSNorm(shape, device=device, **options)
    ours = ridgeline.nn.RMSNorm(shape, device=device, **options)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    x = 1e-3 * randn(5, 3, 24, dtype=torch.float32, device=device)
    assert_near(ours(x), theirs(x))


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize(
    ("shape", "dim"),
    [((), None), ((0,), None), ((1000,), 0), ((3, 0), 1), ((0, 3), 1)]
    + [((4, 50, 6), dim) for dim in (None, 0, 1, -1)],
)
def test_sum(device, kind, shape, dim, keepdim):
    x = randn(*shape, dtype=kind, device=device, grad=True)
    check(lambda x: ridgeline.sum(x, dim, keepdim), lambda x: torch.sum(x, dim, keepdim), x)


def test_a_sum_of_halves_in_float32_does_not_overflow(device):
    x = torch.full((300, 400), 2.0, dtype=torch.float16, device=device)
    assert ridgeline.sum(x.T[::2], dtype=torch.float32).item() == 120_000


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(
    "shapes", [((), ()), ((9,), ()), ((5, 7), (5, 7)), ((2, 1, 8), (3, 8)), ((0, 4), (4,))]
)
def test_add(device, kind, shapes):
    x, y = (randn(*shape, dtype=kind, device=device, grad=True) for shape in shapes)
    check(ridgeline.add, torch.add, x, y)


def test_a_lazily_negated_view(device):
    z = torch.randn(5, dtype=torch.complex64, device=device)
    assert ridgeline.add(z.real, z.conj().imag).equal(z.real - z.imag)
    assert_near(ridgeline.sum(z.conj().imag), -z.imag.double().sum())


LAYOUTS = {
    "packed": lambda x: x,
    "channels last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "sliced": lambda x: torch.cat([x, x], 2)[:, :, :4],
    "transposed": lambda x: x.mT.contiguous().mT,
}


@pytest.mark.parametrize("first", LAYOUTS)
@pytest.mark.parametrize("second", LAYOUTS)
def test_add_in_any_layout_and_in_place(device, first, second):
    x, y = (LAYOUTS[name](randn(2, 3, 4, 5, device=device)) for name in (first, second))
    expected, version = (wide(x) + wide(y)).bfloat16(), x._version
    assert ridgeline.add(x, y).cpu().equal(expected)
    assert ridgeline.add(x, y, out=x) is x
    assert x.cpu().equal(expected) and x._version > version


def test_a_gradient_of_zeros_may_have_no_memory(device):
    x, w = (randn(16, 16).to(device).requires_grad_() for _ in range(2))
    for y in (ridgeline.rms_norm(x), ridgeline.matmul(x, w)):
        assert not torch.autograd.grad(y.sgn().sum(), x)[0].any()


def test_results_start_as_nan_in_deterministic_mode(device):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ridgeline.rms_norm(torch.empty_strided((2, 8), (8, 1), device=device))
    assert [event.name for event in profile.events()].count("aten::fill_") == 2
