"""The operators under autograd, torch.func, checkpointing, tracing and compiling."""

import numpy as np
import pytest
import randjit as rj
import randjit.torch as rjt
import torch
from torch import func, nn
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

KEY = rj.key(7)
X = torch.linspace(1, 2, 64, dtype=torch.float64)
SCALE = 2 * torch.from_numpy(rj.bernoulli(KEY, 64)).double()

DRAWS = {
    "dropout": lambda x, key: rjt.dropout(x, 0.5, key),
    "fill_": lambda x, key: x * rjt.fill_(torch.empty_like(x), "normal", key),
    "fill_ without gradients": lambda x, key: x * noise_without_gradients(x, key),
    "stochastic_round": lambda x, key: rjt.stochastic_round(x.float(), torch.bfloat16, key),
}
each_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


@torch.no_grad()
def noise_without_gradients(x, key):
    return rjt.fill_(torch.empty_like(x), "normal", key)


def words_of(keys):
    return torch.from_numpy(np.stack([key.words() for key in keys]))


def distinct(rows):
    return len({tuple(row.tolist()) for row in rows})


def forward_mode(function):
    def jacobian(x):
        with forward_ad.dual_level():
            duals = [function(forward_ad.make_dual(x, row)) for row in torch.eye(64, dtype=x.dtype)]
            return torch.stack([forward_ad.unpack_dual(dual).tangent for dual in duals])

    return jacobian


@pytest.mark.parametrize("jacobian", [func.jacfwd, func.jacrev, forward_mode])
@pytest.mark.parametrize("key", [KEY, torch.from_numpy(KEY.words())], ids=["key", "words"])
def test_first_derivatives(jacobian, key):
    assert torch.equal(jacobian(lambda x: rjt.dropout(x, 0.5, key))(X), SCALE.diag())
    rounding = jacobian(lambda x: rjt.stochastic_round(x, torch.bfloat16, key).float())
    assert torch.equal(rounding(X.float()), torch.eye(64))


@pytest.mark.parametrize("outer", [func.jacfwd, func.jacrev])
@pytest.mark.parametrize("inner", [func.jacfwd, func.jacrev, func.grad])
def test_second_derivatives(outer, inner):
    dropped = outer(inner(lambda x: (rjt.dropout(x**2, 0.5, KEY) ** 2).sum()))(X)
    torch.testing.assert_close(dropped, (12 * SCALE**2 * X**2).diag())
    rounded = outer(inner(lambda x: rjt.stochastic_round(x**2, torch.float16, KEY).float().sum()))
    assert torch.equal(rounded(X.float()), 2 * torch.eye(64))


def test_a_generator_gives_a_value_and_its_derivative_one_mask():
    generator = rj.Generator(KEY)
    value, tangent = func.jvp(lambda x: rjt.dropout(x, 0.5, generator), (X,), (X,))
    assert torch.equal(value, SCALE * X) and torch.equal(tangent, value)
    gradient, total = func.grad_and_value(lambda x: rjt.dropout(x, 0.5, generator).sum())(X)
    assert (gradient * X).sum() == total and generator.calls == 2


def test_dropout_passes_overflow_to_a_gradient_scaler():
    x = torch.tensor([60000, torch.inf, torch.nan], dtype=torch.float16).repeat(64, 1).T
    kept = torch.from_numpy(rj.bernoulli(KEY, (3, 64)))
    expected = torch.where(kept, x * 2, 0)
    torch.testing.assert_close(rjt.dropout(x, 0.5, KEY), expected, equal_nan=True)


def test_a_fill_never_drops_a_derivative():
    def sample(mean):
        return rjt.fill_(torch.empty_like(mean.detach()), "normal", KEY, mean=mean).sum()

    leaf = X.clone().requires_grad_()
    for call in (
        lambda: sample(leaf),
        lambda: func.grad(sample)(X),
        lambda: func.grad(lambda x: func.vmap(sample)(x).sum())(X.view(8, 8)),
        lambda: func.jvp(sample, (X,), (X,)),
        lambda: forward_mode(sample)(X),
    ):
        with pytest.raises(ValueError, match="mean .* fill_ has no derivative"):
            call()
    with pytest.raises(ValueError, match="tensor has a forward-mode tangent"):
        func.jvp(lambda x: rjt.fill_(x * 2, "normal", KEY), (X,), (X,))
    with pytest.raises(ValueError, match="p requires a gradient"):
        rjt.dropout(X, torch.tensor(0.5, requires_grad=True), KEY)
    with torch.no_grad():
        assert sample(leaf) == sample(X)
    assert torch.equal(rjt.fill_(leaf, "2 * x * bernoulli()", KEY, x=leaf), SCALE * X)


@each_draw
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_is_right_with_a_key_and_refuses_a_generator(draw, reentrant):
    def block(x, key):
        return (draw(x, key).double() ** 2).sum()

    x = X.clone().requires_grad_()
    checkpoint(block, x, KEY, use_reentrant=reentrant).backward()
    assert torch.equal(x.grad, torch.autograd.grad(block(x, KEY), x)[0])
    with pytest.raises(ValueError, match=r"next_key\(\) outside the checkpointed"):
        checkpoint(block, x, rj.Generator(KEY), use_reentrant=reentrant).backward()


@pytest.mark.parametrize(
    "draw",
    [
        lambda x, rng: rjt.dropout(x, 0.5, rng.next_key()),
        lambda x, rng: x * torch.from_numpy(rj.normal(rng, x.shape)),
    ],
)
def test_checkpointing_refuses_other_uses_of_a_generator(draw):
    x, rng = X.clone().requires_grad_(), rj.Generator(KEY)
    with pytest.raises(ValueError, match=r"next_key\(\) outside the checkpointed"):
        checkpoint(lambda x: draw(x, rng).square().sum(), x, use_reentrant=False).backward()


def test_torch_func_notices_a_fill():
    def spoil(x):
        factor = torch.ones_like(x)
        product = x * factor
        rjt.fill_(factor, "normal", KEY)
        return product.sum()

    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        func.grad(spoil)(X)


def test_a_generator_serves_gradient_hooks():
    generator = rj.Generator(KEY)
    x = X.clone().requires_grad_()
    x.register_hook(lambda gradient: rjt.dropout(gradient, 0.5, generator))
    x.sum().backward()
    assert torch.equal(x.grad, SCALE)


@each_draw
def test_vmap_follows_its_randomness_with_a_generator(draw):
    generator = rj.Generator(KEY)
    rows = X.expand(2, 3, 64).clone()

    def mapped(outer, inner):
        each = func.vmap(lambda x: draw(x, generator), randomness=inner)
        return func.vmap(each, randomness=outer)(rows).flatten(0, 1)

    assert torch.equal(mapped("same", "same"), draw(X, KEY).expand(6, 64))
    assert distinct([*mapped("different", "different"), *mapped("different", "different")]) == 12
    assert distinct(mapped("different", "same")) == 2
    assert distinct(mapped("same", "different")) == 3
    with pytest.raises(ValueError, match="randomness='error'"):
        mapped("error", "different")
    with pytest.raises(ValueError, match="chunk_size"):
        func.vmap(lambda x: draw(x, generator), randomness="same", chunk_size=1)(rows)
    assert generator.calls == 5


def test_each_row_of_a_vmap_has_its_own_mask_and_gradient():
    generator = rj.Generator(KEY)
    step = func.grad_and_value(lambda x: rjt.dropout(x, 0.5, generator).sum())
    gradients, totals = func.vmap(step, randomness="different")(X.expand(4, 64))
    assert distinct(gradients) == 4
    torch.testing.assert_close(gradients @ X, totals)
    shared = func.vmap(lambda _: rjt.dropout(X, 0.5, generator), randomness="different")
    assert distinct(shared(torch.arange(4))) == 4


@pytest.mark.parametrize(
    "draw",
    [
        *DRAWS.values(),
        lambda x, key: rjt.fill_(torch.empty_like(x), "normal", key, mean=x, std=X),
        lambda x, key: rjt.fill_(torch.empty_like(x), "normal", key, global_shape=99, start=3),
    ],
)
def test_vmap_equals_a_loop(draw):
    keys, rows = KEY.split(3), torch.stack([X, 2 * X, 3 * X])
    expected = torch.stack([draw(row, key) for row, key in zip(rows, keys, strict=True)])
    assert torch.equal(func.vmap(draw, (1, 1))(rows.T, words_of(keys).T), expected)
    one_key = torch.stack([draw(row, KEY) for row in rows])
    assert torch.equal(func.vmap(lambda x: draw(x, KEY))(rows), one_key)


def test_vmap_cannot_fill_one_tensor_with_many_keys():
    with pytest.raises(ValueError, match="must be batched"):
        func.vmap(lambda key: rjt.fill_(torch.empty(3), "normal", key))(words_of(KEY.split(2)))


class Noisy(nn.Module):
    def __init__(self, draw):
        super().__init__()
        self.draw, self.generator = draw, rj.Generator(KEY)

    def forward(self, x, words=None):
        return self.draw(x, self.generator if words is None else words)


# Recent releases keep the tracer only under its private name.
jit_trace = getattr(torch.jit, "trace", None) or torch.jit._trace.trace

RECORDERS = {
    "export": lambda module, inputs: torch.export.export(module, inputs).module(),
    "make_fx": lambda module, inputs: make_fx(module)(*inputs),
    "jit": lambda module, inputs: jit_trace(module, inputs, check_trace=False),
}


@pytest.mark.parametrize("name", ["dropout", "fill_", "stochastic_round"])
@pytest.mark.parametrize("record", RECORDERS.values(), ids=RECORDERS)
def test_a_recording_takes_words_and_refuses_a_generator(name, record):
    module = Noisy(DRAWS[name])
    with pytest.raises(ValueError, match="would record one key for every run"):
        record(module, (X,))
    assert module.generator.calls == 0
    if name == "fill_" and record is RECORDERS["jit"]:
        return  # That tracer refuses an operator with a list of numbers.
    first, second = words_of(KEY.split(2))
    assert torch.equal(record(module, (X, first))(X, second), module(X, KEY.split(2)[1]))


@each_draw
def test_graph_capture_refuses_a_generator(draw, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    with pytest.raises(ValueError, match="CUDA graph capture"):
        draw(X, rj.Generator(KEY))


def test_compiled_code_draws_afresh_from_a_generator():
    def draw(x, key):
        return DRAWS["fill_"](DRAWS["dropout"](x + 1, key), key)

    eager, compiled = Noisy(draw), torch.compile(Noisy(draw), backend="aot_eager")
    for step in range(4):
        with torch.compiler.set_stance("fail_on_recompile" if step else "default"):
            assert torch.equal(compiled(X), eager(X))
    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(Noisy(draw), backend="eager", fullgraph=True)(X)
    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.export.export(Noisy(draw), (X,), strict=True)


def test_compiled_transforms():
    def derivatives(x):
        def drop(x):
            return rjt.dropout(x, 0.5, KEY)

        gradients = func.vmap(func.grad(lambda x: drop(x).sum()))(x.expand(2, 64))
        return func.jvp(drop, (x,), (torch.ones_like(x),))[1], *gradients

    for each in torch.compile(derivatives, backend="aot_eager", fullgraph=True)(X):
        assert torch.equal(each, SCALE)


def test_compiled_code_fills_a_parameter():
    weight = nn.Parameter(X.clone())
    step = torch.compile(
        lambda w: rjt.fill_(w, "2 * x * bernoulli()", KEY, x=w), backend="aot_eager", fullgraph=True
    )
    assert torch.equal(step(weight), SCALE * X) and weight.is_leaf and weight.requires_grad


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_dynamo_stays_out_of_the_kernels(mode):
    def eager(x):
        return torch.ops.randjit.dropout.default._op(x, 0.5, KEY._words, *[None] * 4)

    graphs = []
    skipped = torch.compiler.disable(eager, recursive=False)
    compiled = torch.compile(lambda x: skipped(x), backend=lambda g, _: graphs.append(g) or g)
    with mode():
        assert torch.equal(compiled(X), SCALE * X)
    assert not graphs
