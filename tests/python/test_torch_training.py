"""Gradients, lists of tensors, fp8 and tokens in PyTorch, and these inside its machinery."""

import io
import runpy

import numpy as np
import pytest
import randjit as rj
import randjit.torch as rjt
import torch
from helpers import ROOT, run_python
from torch._dynamo.testing import CompileCounterWithBackend

KEY = rj.key(42)
WORDS = torch.from_numpy(KEY.words())


def leaf(*values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("spec", ["normal(a, b)", "weibull(a, b)", "tanh(a * normal()) * exp(b)"])
def test_pathwise_gradients_in_both_modes(spec):
    def draw(a, b):
        return rjt.sample(spec, KEY, (2, 3), torch.float64, a=a, b=b[:, None])

    assert torch.autograd.gradcheck(draw, (leaf(1, 2, 0.7), leaf(0.5, 2)), check_forward_ad=True)


def test_a_sample_has_the_librarys_values_and_stores_no_noise():
    std = torch.tensor([1.0, 2], requires_grad=True)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        x = rjt.sample("normal", rj.Generator(KEY), (999, 2), std=std)
    assert torch.equal(x, torch.from_numpy(rj.normal(KEY, (999, 2), std=[1, 2])))
    assert [each.numel() for each in saved] == [2]
    assert rjt.sample("categorical", KEY, logits=torch.zeros(5, 3)).shape == (5,)
    assert rjt.sample("poisson", KEY, 4, rate=3).dtype == torch.int64
    assert rjt.sample("normal", torch.from_numpy(KEY.fold_in([1, 2]))).shape == (2,)
    assert rjt.sample("normal", None, 3, "bf16").dtype == torch.bfloat16


def test_implicit_gradients_agree_with_pytorchs():
    alpha = leaf(0.3, 1, 2.5, 40).detach().repeat(200, 1).requires_grad_()
    x = rjt.sample("gamma", KEY, dtype=torch.float64, alpha=alpha)
    expected = torch._standard_gamma_grad(alpha.detach(), x.detach())
    torch.testing.assert_close(
        torch.autograd.grad(x.sum(), alpha)[0], expected, rtol=2e-3, atol=1e-9
    )
    x = rjt.sample("dirichlet", KEY, dtype=torch.float64, alpha=alpha)
    weights = torch.tensor([1.0, -2, 0.5, 3]).double().expand_as(x)
    theirs = torch.distributions.dirichlet._Dirichlet_backward(x.detach(), alpha.detach(), weights)
    torch.testing.assert_close(
        torch.autograd.grad(x, alpha, weights)[0], theirs, rtol=0.03, atol=1e-3
    )


@pytest.mark.parametrize("jacobian", [torch.func.jacrev, torch.func.jacfwd])
def test_vector_draws_have_their_moments_gradients(jacobian):
    def shares(alpha):
        return rjt.sample("dirichlet", KEY, (50_000, 3), alpha=alpha).mean(0)

    def product(mean, cov):
        return (
            rjt.sample("multivariate_normal", KEY, (200_000, 2), mean=mean, cov=cov).prod(1).mean()
        )

    alpha = torch.tensor([0.4, 2, 5])
    torch.testing.assert_close(
        jacobian(shares)(alpha), jacobian(lambda a: a / a.sum())(alpha), rtol=0.03, atol=0
    )
    by_mean, by_cov = jacobian(product, (0, 1))(
        torch.tensor([1.0, -1]), torch.tensor([[2, 0.5], [0.5, 1]])
    )
    torch.testing.assert_close(by_mean, torch.tensor([-1.0, 1]), rtol=0, atol=0.02)
    torch.testing.assert_close(by_cov, torch.tensor([[0, 0.5], [0.5, 0]]), rtol=0, atol=0.02)


def test_what_has_no_derivative_says_so():
    generator = rj.Generator(1)
    for spec, name in (
        ("poisson", "rate"),
        ("categorical", "logits"),
        ("noncentral_chi_square(2)", "nonc"),
    ):
        with pytest.raises(ValueError, match=f"{name} is being differentiated.*detach"):
            rjt.sample(spec, generator, 2, **{name: leaf(1, 2)})
    assert generator.calls == 0
    alpha = leaf(2)
    (first,) = torch.autograd.grad(rjt.sample("gamma", KEY, alpha=alpha), alpha, create_graph=True)
    with pytest.raises(ValueError, match="no second derivative"):
        first.backward()


def test_rows_of_a_vmap_have_their_own_gradients():
    def loss(std, words):
        return rjt.sample("normal", words, 5, std=std).sum()

    keys = rjt.fold_in(WORDS, torch.arange(3))
    gradients = torch.vmap(torch.func.grad(loss))(torch.ones(3), keys)
    torch.testing.assert_close(gradients, torch.from_numpy(rj.normal(keys.numpy(), (3, 5))).sum(1))


def test_a_list_is_filled_as_each_of_its_tensors_would_be():
    shapes = [(3, 5), (0,), (), (700,), (40_000,), (4, 4)]
    tensors = [torch.empty(shape) for shape in shapes] + [
        torch.empty(6, 4).T,
        torch.empty(9).half(),
    ]
    stds = [0.5 * n for n in range(len(tensors))]
    means = [torch.rand_like(x) for x in tensors]
    for key in (KEY, WORDS, rj.Generator(KEY)):
        rjt.foreach_fill_(iter([x.zero_() for x in tensors]), "normal", key, mean=means, std=stds)
        for n, x in enumerate(tensors):
            assert torch.equal(
                x,
                rjt.fill_(
                    torch.empty_like(x), "normal", KEY.fold_in(n), mean=means[n], std=stds[n]
                ),
            )


def test_several_results_come_by_result_or_by_item():
    for arrange in (lambda a, b: (a, b), lambda a, b: zip(a, b, strict=True)):
        for rate in (2, np.array(2.0)):
            a, b = ([torch.ones(5), torch.ones(2, 3)] for _ in range(2))
            rjt.foreach_fill_(
                arrange(a, b), "x = exponential(rate); a + x, -x", KEY, a=a, rate=rate
            )
            noise = torch.from_numpy(rj.exponential(KEY.fold_in(1), (2, 3), 2))
            assert torch.equal(a[1], 1 + noise) and torch.equal(b[1], -noise)


def test_a_bad_list_changes_nothing():
    x, y = torch.ones(4), torch.ones(4)
    for tensors, params, message in (
        ([x, y], {"std": [1]}, "std has 1 entries"),
        ([x, y], {"std": [1, -1]}, "tensor 1 of the list.*std is -1"),
        ([x, y, x], {}, "tensors 0 and 2 of the list share memory"),
        ([x, y], {"mean": [x, leaf(1)]}, "mean requires a gradient"),
        ([x, 3], {}, "torch.Tensor"),
        (x, {}, "one tensor"),
    ):
        with pytest.raises(ValueError, match=message):
            rjt.foreach_fill_(tensors, "normal", KEY, **params)
        assert x.eq(1).all() and y.eq(1).all()
    weight = torch.ones(3, requires_grad=True)
    loss = weight.square().sum()
    rjt.foreach_fill_([weight], "normal", KEY)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def test_the_adam_example_keeps_up_with_f32():
    exact, nearest, stochastic = runpy.run_path(str(ROOT / "examples/bf16_adam.py"))["main"]()
    assert stochastic == pytest.approx(exact, rel=0.15) and nearest > 1.5 * exact


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_fp8(dtype):
    x = torch.full((2, 200_000), 0.013, requires_grad=True)
    scale = torch.tensor([[1.0], [100]])
    rounded = rjt.stochastic_round(x, dtype, KEY, scale)
    torch.testing.assert_close(rounded.float().mean(1), 0.013 * scale[:, 0], rtol=1e-3, atol=0)
    assert torch.equal(torch.autograd.grad(rounded.float().sum(), x)[0], scale.expand_as(x))
    out = torch.empty_like(rounded)
    assert rjt.stochastic_round(x.detach(), dtype, KEY, scale, out=out) is out
    assert torch.equal(out.float(), rounded.float())
    assert torch.equal(
        rjt.fill_(out, "normal", KEY).float(),
        rjt.sample("normal", KEY, out.shape).to(dtype).float(),
    )


def test_tokens_and_folded_keys_are_the_librarys():
    logits = rjt.sample("normal", KEY, (4, 999), torch.bfloat16).requires_grad_()
    ids = torch.tensor([7, -3, 2**62, 0])
    keys = rjt.fold_in(WORDS, ids)
    assert keys.tolist() == KEY.fold_in(ids.numpy()).tolist()
    assert rjt.fold_in(keys, 2**64 - 1)[0].tolist() == KEY.fold_in(7).fold_in(-1).words().tolist()
    assert torch.equal(torch.vmap(rjt.fold_in, (None, 0))(WORDS, ids), keys)
    top_k = torch.tensor([0, 1, 50, 9])
    expected = rj.sample_logits(
        logits.detach().float().numpy(), keys.numpy(), 0.7, top_k.numpy(), 0.9
    )
    assert rjt.sample_logits(logits, keys, 0.7, top_k, 0.9).tolist() == expected.tolist()


def step(x, words, number, p, std):
    key = rjt.fold_in(words, number)
    y = rjt.dropout(x, p, key) + rjt.sample("normal", rjt.fold_in(key, 1), x.shape, mean=x, std=std)
    noise = rjt.fill_(torch.empty_like(x), "laplace", key, scale=std)
    return y + noise, rjt.sample_logits(x, key, temperature=std, top_k=number)


def test_new_numbers_compile_nothing_after_their_first_change():
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(step, fullgraph=True, backend=counter)
    x = torch.rand(3, 50, requires_grad=True)
    for number in range(2, 8):
        arguments = x, WORDS, number, number / 10, 0.3 * number
        (ours, tokens), (eager, expected) = compiled(*arguments), step(*arguments)
        assert torch.equal(ours, eager) and torch.equal(tokens, expected)
        assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (ours, eager)))
        if number == 3:
            compiles = counter.frame_count
    assert counter.frame_count == compiles


class Step(torch.nn.Module):
    def forward(self, x, words):
        return (
            *step(x, words, 2, 0.5, 1.5),
            rjt.stochastic_round(x, torch.bfloat16, KEY),
            rjt.sample("normal", words, 3),
        )


def test_an_exported_program_is_saved_and_loaded():
    x, words = torch.rand(3, 50), WORDS.view(torch.int32)
    file = io.BytesIO()
    torch.export.save(torch.export.export(Step(), (x, words)), file)
    loaded = torch.export.load(io.BytesIO(file.getvalue())).module()
    assert all(map(torch.equal, loaded(x, words + 1), Step()(x, words + 1)))


def test_torch_load_opens_keys_and_generators_by_default(tmp_path):
    generator = rj.Generator(1)
    state = {"key": KEY, "of a call": generator.next_key(), "generator": generator}
    torch.save(state, tmp_path / "state.pt")
    code = f"import torch, randjit; print(torch.load({str(tmp_path / 'state.pt')!r}))"
    assert run_python(code).strip() == str(state)
