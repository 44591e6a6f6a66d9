"""Streams, CUDA graphs and devices."""

import gc

import pytest
import torch
from support import assert_near, layer_output, randn, random_sparse
from test_compile import Everything, results_of

import ridgeline
from ridgeline import _kept, nn


@pytest.fixture(autouse=True)
def no_graph_trains(monkeypatch):
    monkeypatch.setattr(_kept, "_graphs_train", False)
    torch.compiler.reset()


def make(device, **options):
    options = {"device": device, "dtype": torch.bfloat16, "density": 0.5} | options
    return nn.BlockSparseLinear(256, 256, **options)


def captured(function):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()
    return graph, result


def test_every_operation_and_gradient_replays(gpu):
    model, x = Everything(gpu), randn(2, 5, 64, device=gpu, grad=True)
    graph, found = captured(lambda: results_of(model, model, x))
    with torch.no_grad():
        x.normal_()
        model.sparse.blocks.normal_()
    graph.replay()
    torch.testing.assert_close(found, results_of(model, model, x), rtol=0, atol=0)


def test_work_is_queued_on_the_current_stream(gpu):
    layer, x = make(gpu), randn(300, 256, device=gpu)
    layer(x)
    later = torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        y = layer(later.copy_(x))
    torch.cuda.synchronize()
    assert_near(y, layer_output(layer, x))


def test_a_packed_copy_is_ready_for_another_stream(gpu):
    (a, dense), x = random_sparse(256, 256, 64, device=gpu), randn(256, 8, device=gpu)
    ridgeline.spmm(a, x)
    a.values.neg_()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        ridgeline.spmm(a, x)
    assert_near(ridgeline.spmm(a, x), -dense @ x.cpu().double())
    torch.cuda.synchronize()


@pytest.mark.parametrize("block", [16, 32, 64, 128])
@pytest.mark.parametrize("training", [False, True])
@torch.no_grad()
def test_a_graph_of_few_tokens_reads_the_blocks_themselves(gpu, training, block):
    layer, x = make(gpu, block=block).train(training), randn(2, 4, 256, device=gpu)
    graph, y = captured(lambda: layer(x))
    assert not _kept._copies_of(layer.blocks)
    layer.blocks.data.normal_()
    graph.replay()
    assert_near(y, layer_output(layer, x))


@pytest.mark.parametrize("tokens", [8, 300])
@torch.no_grad()
def test_an_inference_graph_follows_loads_steps_and_eval(gpu, tokens):
    layer, x = make(gpu).eval(), randn(tokens, 256, device=gpu)
    graph, y = captured(lambda: layer(x))
    layer.blocks.grad = torch.randn_like(layer.blocks)
    for change in (
        lambda: layer.load_state_dict(layer.state_dict() | {"blocks": -layer.blocks}),
        torch.optim.Adam(layer.parameters(), lr=0.1, fused=True).step,
        lambda: (layer.blocks.mul_(2), layer.eval()),
    ):
        change()
        graph.replay()
        assert_near(y, layer_output(layer, x))


def test_inference_sees_what_a_training_graph_did(gpu):
    (a, _), x = random_sparse(256, 256, 64, device=gpu), randn(256, 8, device=gpu)
    optimizer = torch.optim.SGD([a.values.requires_grad_()], lr=0.1)

    def step():
        optimizer.zero_grad()
        ridgeline.spmm(a, x).sum().backward()
        optimizer.step()

    graph, _ = captured(step)
    for _ in range(3):
        graph.replay()
        with torch.no_grad():
            assert_near(ridgeline.spmm(a, x), a.to_dense().double() @ x.double())


@torch.no_grad()
def test_a_layer_is_planned_during_a_capture(gpu):
    layer, x = make(gpu).eval(), randn(8, 256, device=gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = layer(x)
    graph.replay()
    assert_near(y, layer_output(layer, x))


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_indices_that_changed_just_before_a_capture_are_refused(gpu):
    layer, x = make(gpu), randn(8, 256, device=gpu)
    layer.col_indices.add_(0)
    graph = torch.cuda.CUDAGraph()
    with pytest.raises(RuntimeError, match="cannot be read while"), torch.cuda.graph(graph):
        layer(x)
    assert_near(layer(x), layer_output(layer, x))


def test_a_layer_may_die_during_a_capture(gpu):
    layers, x = [make(gpu), make(gpu)], randn(8, 256, device=gpu)
    for index in range(2):
        layers[index](x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        layers.pop()
        gc.collect()
        y = layers[0](x)
    graph.replay()
    assert_near(y, layer_output(layers[0], x))


@pytest.mark.parametrize(("training", "tokens"), [(False, 8), (False, 300), (True, 8)])
def test_the_compilers_own_graphs(gpu, training, tokens):
    layer = make(gpu).train(training)
    compiled = torch.compile(layer, fullgraph=True, mode="reduce-overhead")
    for turn in range(16):
        if turn in (4, 7, 10):  # The allocator would come back to the first addresses.
            layer.load_state_dict(make(gpu, seed=turn).state_dict())
        if turn == 13:
            layer.cpu().reset_parameters()
            layer.to(gpu)
        x = randn(tokens, 256, device=gpu)
        with torch.set_grad_enabled(training):
            y = compiled(x)
        assert_near(y, layer_output(layer, x))
        if training:
            y.sum().backward()
            layer.zero_grad()


def test_values_that_move_without_their_indices(gpu):
    (a, dense), x = random_sparse(64, 64, 16), randn(64, 8)
    for device in ("cpu", gpu):
        a.values = a.values.to(device)
        assert_near(ridgeline.spmm(a, x.to(device)), dense @ x.double())


def test_a_device_that_is_not_the_current_one(gpu):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    layer, x = make("cuda:1"), randn(8, 256, device="cuda:1")
    assert_near(layer(x), layer_output(layer, x))
    assert torch.cuda.current_device() == 0
