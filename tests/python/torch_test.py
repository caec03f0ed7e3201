"""The backend and from_torch, held against eager PyTorch."""

import copy

import numpy as np
import op_db
import pytest
import safetensors.torch
import torch
from torch import nn
from torch.testing import assert_close

import tangram


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def compiled(f, **options):
    return torch.compile(f, backend="tangram", fullgraph=True, **options)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(context, slope):
        return -slope * context.saved_tensors[0].cos()


def with_rules(x):
    with torch.no_grad():
        scale = x.exp()
    return (Reversed.apply(x) * scale * x + x.detach() * x.sin() + x.abs() + x.clamp(min=0)).sum()


def convolutional():
    layers = [nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    return nn.Sequential(*layers, nn.Dropout(0.3), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 2))


def attending():
    return nn.Sequential(nn.Embedding(9, 8), nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True))


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (convolutional, torch.randn(2, 3, 7, 7)),
        (convolutional, torch.randn(2, 3, 7, 7).contiguous(memory_format=torch.channels_last)),
        (attending, torch.randint(9, (2, 5))),
    ],
)
def test_training(make, x):
    def train(model, call):
        torch.manual_seed(1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(2):
            optimizer.zero_grad()
            call(x).sin().mean().backward()
            optimizer.step()
        return model.state_dict()

    ours = copy.deepcopy(eager := make())
    assert_close(train(ours, compiled(ours)), train(eager, eager))


def test_rules_shapes_and_strides():
    f = compiled(with_rules)
    whole = torch.randn(6, 8)
    for x in (whole, whole[1:4], whole.T, whole[::2, 1::3], whole[:1].expand(3, 8), whole.double()):
        x = x.detach().requires_grad_()
        assert_close(torch.autograd.grad(f(x), x), torch.autograd.grad(with_rules(x), x))


def test_halves_and_mutation():
    def f(x, y):
        x.mul_(2)
        return x @ y, x.T

    x, y = torch.randn(2, 4, 4).bfloat16()
    ours = x.clone()
    assert_close(compiled(f)(ours, y), f(x, y))
    assert_close(ours, x)


def test_draws_are_independent_and_those_of_eager():
    def f(x):
        return (x + torch.randn_like(x)) * (x - torch.randn_like(x)) + torch.rand(3)

    x, results = torch.ones(3, requires_grad=True), []
    for call in (compiled(f), f):
        torch.manual_seed(1)
        results.append([y := call(x), torch.autograd.grad(y.sum(), x)])
    assert_close(*results)


def test_a_number_takes_the_type_of_a_sequence():
    assert compiled(lambda x: torch.searchsorted(x, 0.1, right=True))(torch.tensor([0, 0.1, 0.2])) == 2


def test_from_torch_leaves_the_model_as_it_was():
    class Lazy(nn.Module):
        ramp = None

        def forward(self, x):
            self.ramp = torch.arange(3) if self.ramp is None else self.ramp
            return (x * self.ramp).sum()

    model, x = Lazy(), torch.ones(3, dtype=torch.bfloat16)
    assert tangram.from_torch(model, x).diff()(x).tolist() == [0, 1, 2]
    assert model(x) == 3


def test_inference():
    model, x = convolutional(), torch.randn(2, 3, 7, 7)
    model(x)
    with torch.inference_mode():
        assert_close(compiled(model.eval(), mode="reduce-overhead")(x), model(x))
        graph = tangram.from_torch(lambda a: (a * a).sum(), torch.ones(2))
    assert graph.diff()([1, 2]).tolist() == [2, 4]


def test_from_torch_of_a_compiled_recurrent_model():
    model, x = nn.LSTM(2, 2), torch.randn(3, 1, 2)
    assert_close(torch.from_numpy(tangram.from_torch(compiled(model), x)(x)[0]), model(x)[0])


def test_once_differentiable():
    class Once(Reversed):
        backward = staticmethod(torch.autograd.function.once_differentiable(Reversed.backward))

    graph = tangram.from_torch(lambda x: Once.apply(x), torch.tensor(0.0), order=2)
    assert graph.diff()(0.0) == -1
    with pytest.raises(tangram.Error, match="once_differentiable"):
        graph.diff("hessian")


def test_errors_give_the_line():
    def look_up(table, index):
        return table[index]

    def unknown(x):
        return torch.special.airy_ai(x)

    for f, inputs, message in [
        (look_up, (torch.ones(3), torch.tensor([3])), "out of range"),
        (unknown, (torch.ones(3),), "aten.special_airy_ai.default is not supported"),
    ]:
        with pytest.raises(tangram.Error, match=message) as caught:
            compiled(f)(*inputs)
        assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)
        with pytest.raises(tangram.Error, match=message) as caught:
            tangram.from_torch(f, *inputs)(*inputs)
        assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)
    with pytest.raises(tangram.Error, match="shape depends on values"):
        compiled(lambda x: x[x > 0].sum())(torch.ones(2))


def test_from_torch_keeps_the_rules(tmp_path):
    x = torch.tensor([0.0, 1.5, -2.0], dtype=torch.float64)
    tangram.from_torch(with_rules, x, order=2).save(tmp_path / "f.mlir")
    graph, slope = tangram.load(tmp_path / "f.mlir"), torch.autograd.functional.jacobian(with_rules, x)
    np.testing.assert_allclose(graph(x), with_rules(x))
    np.testing.assert_allclose(graph.diff()(x), slope)
    np.testing.assert_allclose(graph.diff("jvp")(x, x + 1)[1], slope @ (x + 1))
    curvature = torch.autograd.functional.hessian(with_rules, x)
    np.testing.assert_allclose(graph.diff("hessian")(x), curvature, atol=1e-14)
    with pytest.raises(tangram.Error, match="higher `order`"):
        tangram.from_torch(with_rules, x).diff("hessian")


def test_weights_from_safetensors(tmp_path):
    trained, x = convolutional(), torch.randn(2, 3, 7, 7, requires_grad=True)
    trained(x)
    safetensors.torch.save_file(trained.eval().state_dict(), tmp_path / "net.safetensors")
    weights = tangram.load_arrays(tmp_path / "net.safetensors")
    graph, y = tangram.from_torch(convolutional().eval(), x, weights="arguments"), trained(x)
    assert_close(torch.from_numpy(graph(x, **weights)), y)
    slopes = torch.autograd.grad(y, [x, trained[0].weight], y)
    assert_close(torch.from_numpy(graph.bind(weights).diff("vjp")(x, y)[1]), slopes[0])
    assert_close(torch.from_numpy(graph.diff("vjp", "0.weight")(x, **weights, ct_result=y)[1]), slopes[1])
    with pytest.raises(tangram.Error, match="`1.running_(mean|var)` is a buffer"):
        graph.diff("vjp")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.BatchNorm1d(3), "writes to an argument or a buffer"),
        (nn.Dropout(), "random operator"),
        (lambda x: x if x.sum() > 0 else -x, "depend on the values"),
        (lambda x: x[x > 0], "depends? on (the )?values"),
    ],
)
def test_from_torch_refuses(model, message):
    with pytest.raises(tangram.Error, match=message):
        tangram.from_torch(model, torch.ones(2, 3))


# One of each family. benchmarks/python/op_db.py tries the whole database.
OPERATORS = """as_strided cummax diagonal div.floor_rounding fft.irfft index_put linalg.slogdet linalg.solve
logcumsumexp median nn.functional.avg_pool2d nn.functional.conv_transpose1d nn.functional.interpolate.bilinear
scatter_reduce.amax searchsorted slice_scatter topk var"""


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators(name):
    (operator,) = op_db.operators(f"^{name}$")
    assert {op_db.judge(operator, sample)[0] for sample in op_db.samples(operator, 2)[0]} == {"match"}
