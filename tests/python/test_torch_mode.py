"""PyTorch's own random operators on randjit, and keys from PyTorch's generator."""

import contextlib

import numpy as np
import pytest
import randjit as rj
import randjit.torch as rjt
import torch
import transformers
from scipy import stats
from torch import distributions as dist
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

N = 40_000


def full(value, dtype=torch.float32):
    return torch.full((N,), value, dtype=dtype)


def first_key(seed):
    torch.manual_seed(seed)
    return rj.Key.from_words(torch.randint(0, 2**32, (4,)).numpy())


WEIGHTS = torch.tensor([3.0, 0, 5, 2])
CLASSES = stats.rv_discrete(values=([0, 2, 3], [0.3, 0.5, 0.2]))
DRAWS = {
    "randn": (lambda: torch.randn(N), stats.norm()),
    "complex": (lambda: torch.randn(N, dtype=torch.cfloat).abs() ** 2, stats.expon()),
    "normal of tensors": (lambda: torch.normal(full(1), full(2)), stats.norm(1, 2)),
    "normal of a mean": (lambda: torch.normal(full(1), out=full(0)), stats.norm(1)),
    "normal of a std": (lambda: torch.normal(1, full(2, torch.float64)), stats.norm(1, 2)),
    "rand_like": (lambda: torch.rand_like(full(0)), stats.uniform()),
    "randint": (lambda: torch.randint(-3, 9, (N,)), stats.randint(-3, 9)),
    "random_": (lambda: full(0, torch.int8).random_(), stats.randint(0, 128)),
    "random_ of floats": (lambda: full(0).random_(7), stats.randint(0, 7)),
    "randperm": (lambda: torch.randperm(10 * N)[:N], stats.randint(0, 10 * N)),
    "exponential_": (lambda: full(0).exponential_(4), stats.expon(0, 0.25)),
    "cauchy_": (lambda: full(0).cauchy_(1), stats.cauchy(1)),
    "log_normal_": (lambda: full(0).log_normal_(), stats.lognorm(2, 0, np.e)),
    "geometric_": (lambda: full(0).geometric_(0.2), stats.geom(0.2)),
    "bernoulli": (lambda: torch.bernoulli(full(0.3)), stats.bernoulli(0.3)),
    "dropout": (lambda: nn.functional.dropout(full(0.75), 0.25), stats.bernoulli(0.75)),
    "native_dropout": (
        lambda: torch.native_dropout(full(0.75), 0.25, True)[0],
        stats.bernoulli(0.75),
    ),
    "trunc_normal_": (lambda: nn.init.trunc_normal_(full(0)), stats.truncnorm(-2, 2)),
    "multinomial": (lambda: torch.multinomial(WEIGHTS, N, True), CLASSES),
    "multinomial of one": (lambda: torch.multinomial(WEIGHTS.expand(N, 4), 1), CLASSES),
    "multinomial of two": (lambda: torch.multinomial(WEIGHTS.expand(N, 4), 2)[:, 0], CLASSES),
    "poisson": (lambda: torch.poisson(full(30)), stats.poisson(30)),
    "Binomial": (lambda: dist.Binomial(40, full(0.3)).sample(), stats.binom(40, 0.3)),
    "Gamma": (lambda: dist.Gamma(full(0.7), 2).rsample(), stats.gamma(0.7, 0, 0.5)),
    "Beta": (lambda: dist.Beta(full(2), 5).rsample(), stats.beta(2, 5)),
    "StudentT": (lambda: dist.StudentT(full(4)).sample(), stats.t(4)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_an_operator_keeps_its_law_and_its_kind_of_result(name):
    draw, law = DRAWS[name]
    results = []
    for block in (contextlib.nullcontext, rjt.mode, rjt.mode, contextlib.nullcontext):
        torch.manual_seed(3)
        with block():
            results.append(draw())
    theirs, ours, again, afterwards = results
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert torch.equal(ours, again) and torch.equal(theirs, afterwards)
    assert not torch.equal(ours, theirs)
    values = np.sort(ours.double().numpy(), axis=None)
    points = values[:: N // 50]
    assert abs(np.searchsorted(values, points, "right") / N - law.cdf(points)).max() < 0.011


def test_the_values_are_those_of_a_key_from_pytorchs_generator():
    key = first_key(5)
    with rjt.mode():
        torch.manual_seed(5)
        with torch.random.fork_rng():
            forked = torch.randn(7, 9)
        transposed = torch.empty(9, 7).T.normal_()
        own = torch.poisson(full(3), torch.Generator().manual_seed(5))
    assert torch.equal(forked, torch.from_numpy(rj.normal(key, (7, 9))))
    assert torch.equal(transposed, forked)
    assert torch.equal(own, torch.from_numpy(rj.poisson(key, N, 3, dtype="f32")))
    torch.manual_seed(5)
    assert torch.equal(rjt.Dropout(0.3)(full(1)), rjt.dropout(full(1), 0.3, key))
    assert rjt.Dropout(0.3).eval()(forked) is forked


def test_odd_input_is_treated_as_pytorch_treats_it():
    with rjt.mode():
        assert torch.normal(torch.tensor([np.nan, np.inf]), 1).isfinite().tolist() == [False] * 2
        assert torch.randperm(0).shape == torch.randn(0).shape == (0,)
        assert torch.empty(99, dtype=torch.int64).random_(-(2**63), None).min() < -(2**62)
        for bad in (
            lambda: torch.empty(3).normal_(0, -1),
            lambda: torch.multinomial(torch.tensor([1.0, -1]), 1),
            lambda: torch.multinomial(torch.tensor([1.0, np.inf]), 1),
            lambda: torch.multinomial(WEIGHTS, 5),
            lambda: torch.bernoulli(full(2)),
        ):
            with pytest.raises(RuntimeError):
                bad()


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("layer", [nn.Dropout, rjt.Dropout])
def test_a_checkpoint_is_recomputed_as_it_ran_wherever_its_backward_pass_is(reentrant, layer):
    inside, outside = rjt.mode, contextlib.nullcontext
    for forward, backward in (
        (inside, inside),
        (inside, outside),
        (outside, inside),
        (outside, outside),
    ):
        torch.manual_seed(1)
        x = torch.ones(500, requires_grad=True)
        with forward():
            y = checkpoint(lambda x: layer(0.5)(x).square(), x, use_reentrant=reentrant)
        with backward():
            y.sum().backward()
        assert torch.equal(x.grad, 2 * y)


class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return torch.rand(()), torch.initial_seed()


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:.*worker processes")
def test_workers_draw_apart_and_repeatably():
    def epoch():
        return [
            (x.item(), int(seed))
            for x, seed in DataLoader(Noise(), num_workers=2, multiprocessing_context="fork")
        ]

    with rjt.mode():
        torch.manual_seed(0)
        first, second = epoch(), epoch()
        torch.manual_seed(0)
        assert epoch() == first
    assert len({x for x, _ in first + second}) == 16
    assert first[0][0] == rj.uniform(first_key(first[0][1]))


def train_gpt2(checkpointing):
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=50,
        n_positions=16,
        n_embd=32,
        n_layer=2,
        n_head=2,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = transformers.GPT2LMHeadModel(config).train()
    if checkpointing:
        model.gradient_checkpointing_enable()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2)
    losses = []
    for _ in range(25):
        tokens = (torch.randint(50, (8, 1)) + torch.arange(16)) % 50
        optimizer.zero_grad()
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def test_gpt2_trains_alike_with_and_without_checkpointing():
    with rjt.mode():
        plain, checkpointed = train_gpt2(False), train_gpt2(True)
    assert plain == checkpointed != train_gpt2(False)
    assert plain[0] == pytest.approx(np.log(50), abs=0.1) and plain[-1] < 1


def test_compiled_code_and_transforms():
    def block(x):
        return nn.functional.dropout(x, 0.5) + torch.randn_like(x) + rjt.dropout(x, 0.5)

    with rjt.mode():
        compiled = torch.compile(block, fullgraph=True, backend="aot_eager")
        assert not torch.equal(compiled(full(1)), compiled(full(1)))
        assert compiled(full(1)).var().item() == pytest.approx(3, rel=0.05)
        rows = torch.vmap(block, randomness="different")(torch.ones(2, 99))
    assert not torch.equal(*rows)
