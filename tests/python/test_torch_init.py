"""`init_` against what each model's own constructor makes."""

import math
import warnings

import numpy as np
import pytest
import randjit as rj
import randjit.torch as rjt
import scipy.stats
import torch
import transformers
from helpers import assert_same
from torch import nn
from torch.nn.utils import parametrizations, parametrize

KEY = rj.key(3)


def tensors(model):
    return {**dict(model.named_parameters()), **dict(model.named_buffers())}


def made(build, seed=0):
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return build()


def on_meta(build):
    with torch.device("meta"):
        return build()


def assert_equal_models(first, second):
    torch.testing.assert_close(tensors(first), tensors(second), rtol=0, atol=0)


def check_against_its_own(build):
    """What two seeds agree on must be equal, and the rest must have the same distribution."""
    state = torch.get_rng_state()
    model = on_meta(build)
    assert rjt.init_(model, KEY) is model
    assert torch.equal(torch.get_rng_state(), state)
    assert_equal_models(model, rjt.init_(made(build), KEY))
    own, other = made(build), tensors(made(build, 1))
    assert list(tensors(model)) == list(other)
    for name, expected in tensors(own).items():
        actual, fixed = tensors(model)[name].detach(), expected == other[name]
        assert actual.dtype == expected.dtype, name
        if fixed.all() or fixed.sum() > 2:
            assert torch.equal(actual[fixed], expected[fixed]), name
        if not fixed.all():
            test = scipy.stats.ks_2samp(actual[~fixed], expected.detach()[~fixed], method="asymp")
            assert test.pvalue > 1e-4, name
    return model, own


def legacy(function, module):
    with warnings.catch_warnings(action="ignore"):
        return function(module)


class Symmetric(nn.Module):
    def forward(self, x):
        return x.triu() + x.triu(1).T


class Custom(nn.Module):
    """Initialises in many of the ways that real models do."""

    def __init__(self):
        super().__init__()
        for name in ("narrow", "orthogonal", "halves", "scaled", "assigned", "rare", "eye", "unit"):
            self.register_parameter(name, nn.Parameter(torch.empty(32, 32)))
        self.register_buffer("table", torch.empty(8))
        self.register_buffer("order", torch.empty(50, dtype=torch.int64))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self):
        nn.init.trunc_normal_(self.narrow, std=0.5, a=-0.5, b=1)
        nn.init.orthogonal_(self.orthogonal, gain=2)
        self.halves[:, :16].normal_(5, 1)
        self.halves[:, 16:] = 3
        self.scaled.data.uniform_().mul_(4).sub_(1)
        self.assigned.data = torch.randn(32, 32).exp()
        self.rare.exponential_(3)
        nn.init.eye_(self.eye)
        self.unit.T.normal_()
        if not self.unit.is_meta:
            self.unit /= self.unit.std().item() * 10
        self.eye[[0, 3], 5] = 7
        table = torch.empty(4, 2)
        table[:, 0], table[:, 1] = torch.tensor([1.0, 2, 3, 4]), 5
        self.table = 1 / table.T.reshape(-1)
        self.order.copy_(torch.randperm(50))


class Applied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.attend = nn.Embedding(50, 32), nn.MultiheadAttention(32, 2)
        self.normed = parametrizations.weight_norm(nn.Linear(32, 32, bias=False))
        self.head = nn.Linear(32, 50)
        self.embed.weight = self.head.weight
        self.apply(self._init_weights)

    def _init_weights(self, module):
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=0.02)


class Rescaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(32, 32)
        self.init_weights()

    def init_weights(self):
        self.apply(self._init_weights)

    def _init_weights(self, module):
        if isinstance(module, nn.Linear):
            module.weight.data.mul_(0.25)


PLAIN = {
    "linear": lambda: nn.ModuleList([nn.Linear(64, 48), nn.Bilinear(9, 8, 40), nn.PReLU(init=0.1)]),
    "convolutions": lambda: nn.Sequential(nn.Conv2d(8, 64, 3), nn.ConvTranspose1d(64, 8, 5)),
    "embeddings": lambda: nn.Sequential(nn.Embedding(40, 16, -2), nn.EmbeddingBag(40, 16)),
    "recurrent": lambda: nn.ModuleList([nn.LSTM(8, 32, 2, proj_size=8), nn.GRUCell(8, 32)]),
    "attention": lambda: nn.MultiheadAttention(32, 2, add_bias_kv=True, kdim=16),
    "transformer": lambda: nn.Transformer(32, 2, 1, 1, 64, batch_first=True),
    "norms": lambda: nn.Sequential(
        nn.LayerNorm((3, 4)), nn.RMSNorm(4), nn.BatchNorm1d(4), nn.GroupNorm(2, 4)
    ),
    "weight_norm": lambda: parametrizations.weight_norm(nn.Conv1d(16, 64, 3)),
    "weight_norm hook": lambda: legacy(nn.utils.weight_norm, nn.Linear(16, 64)),
    "weight_norm of a GRU": lambda: parametrizations.weight_norm(nn.GRU(8, 16), "weight_hh_l0"),
    "spectral_norm": lambda: parametrizations.spectral_norm(nn.Linear(32, 64)),
    "spectral_norm hook": lambda: legacy(nn.utils.spectral_norm, nn.Linear(32, 64)),
    "parametrization": lambda: parametrize.register_parametrization(
        nn.Linear(32, 32), "weight", Symmetric()
    ),
    "custom": Custom,
    "applied": Applied,
    "rescaled": Rescaled,
}


@pytest.mark.parametrize("build", PLAIN.values(), ids=PLAIN)
def test_plain_models_get_their_own_initialisation(build):
    check_against_its_own(build)


SIZES = {"vocab_size": 500, "hidden_size": 32, "num_hidden_layers": 2}
ATTENTION = {**SIZES, "intermediate_size": 64, "num_attention_heads": 2}
DECODER = {**ATTENTION, "num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 3}
HUGGING_FACE = {
    "gpt2": ("GPT2LMHeadModel", {**SIZES, "n_head": 2, "n_positions": 64}),
    "llama": ("LlamaForCausalLM", DECODER),
    "tied llama": ("LlamaForCausalLM", {**DECODER, "tie_word_embeddings": True}),
    "gemma": ("GemmaForCausalLM", DECODER),
    "mixtral": ("MixtralForCausalLM", {**DECODER, "num_local_experts": 2}),
    "bert": ("BertForMaskedLM", {**ATTENTION, "max_position_embeddings": 64}),
    "mamba": ("MambaForCausalLM", {**SIZES, "rescale_prenorm_residual": True}),
}


@pytest.mark.parametrize(("name", "sizes"), HUGGING_FACE.values(), ids=HUGGING_FACE)
def test_hugging_face_models_get_their_own_initialisation(name, sizes):
    kind = getattr(transformers, name)
    model, own = check_against_its_own(lambda: kind(kind.config_class(**sizes)))
    tokens = torch.from_numpy(rj.integers(KEY, (16, 16), 0, 500))
    with torch.no_grad():
        loss, expected = (each.eval()(tokens, labels=tokens).loss.item() for each in (model, own))
    assert loss == pytest.approx(expected, rel=0.03)


def test_derived_tensors_agree_with_their_weights():
    x = torch.ones(16)
    for wrap in (parametrizations.weight_norm, lambda each: legacy(nn.utils.weight_norm, each)):
        model = rjt.init_(on_meta(lambda wrap=wrap: wrap(nn.Linear(16, 8))), KEY)
        plain = rjt.init_(nn.Linear(16, 8), KEY)
        torch.testing.assert_close(model.weight, plain.weight)
        torch.testing.assert_close(model(x), plain(x))
    spectral = rjt.init_(on_meta(PLAIN["spectral_norm"]), KEY).eval()
    assert torch.linalg.matrix_norm(spectral.weight, 2).item() == pytest.approx(1, abs=0.05)
    square = rjt.init_(made(lambda: parametrizations.orthogonal(nn.Linear(8, 5))), KEY).weight
    torch.testing.assert_close(square @ square.T, torch.eye(5))
    custom = rjt.init_(on_meta(Custom), KEY)
    torch.testing.assert_close(custom.orthogonal @ custom.orthogonal.T, 4 * torch.eye(32))
    assert sorted(custom.order.tolist()) == list(range(50))


def test_a_meta_lstm_runs_and_keeps_its_parameters():
    model = on_meta(lambda: nn.LSTM(4, 8))
    before = list(model.parameters())
    rjt.init_(model, KEY)
    assert all(old is new for old, new in zip(before, model.parameters(), strict=True))
    x = torch.ones(3, 4)
    assert torch.equal(model(x)[0], rjt.init_(nn.LSTM(4, 8), KEY)(x)[0])


def test_a_meta_model_that_has_been_run_is_materialised():
    model = on_meta(lambda: nn.Linear(4, 4))
    held = model(torch.empty(2, 4, device="meta", requires_grad=True)), model.weight[0]
    assert_equal_models(rjt.init_(model, KEY), rjt.init_(nn.Linear(4, 4), KEY))
    assert held[1].is_meta


def test_draws_are_keyed_by_name():
    model = on_meta(lambda: nn.Sequential(nn.Embedding(10, 4, padding_idx=2), nn.Conv1d(2, 3, 7)))
    rjt.init_(model, rj.Generator(KEY))
    embedding, bound = rj.normal(KEY.fold_in("0.weight"), (10, 4)), 14**-0.5
    embedding[2] = 0
    assert_same(model[0].weight.detach(), embedding)
    kernel = rj.uniform(KEY.fold_in("1.weight"), (3, 2, 7), -bound, bound)
    assert_same(model[1].weight.detach(), kernel)
    assert_same(model[1].bias.detach(), rj.uniform(KEY.fold_in("1.bias"), 3, -bound, bound))
    assert_equal_models(rjt.init_(nn.Conv1d(2, 3, 7), KEY, prefix="1"), model[1])


def test_no_two_draws_share_a_key():
    class Reusing(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b, self.c, self.d = (nn.Parameter(torch.empty(8)) for _ in range(4))

        def reset_parameters(self):
            self.b.copy_(self.a.normal_())
            self.a[:4].normal_()
            self.a[4:].normal_()
            noise = torch.randn(8)
            self.c.copy_(noise)
            self.d.copy_(noise)
            self.c.normal_()

    model = rjt.init_(nn.Sequential(Reusing(), Reusing()), KEY)
    assert torch.cat(list(model.parameters())).unique().numel() == 64


@pytest.mark.parametrize("head_first", [False, True])
@pytest.mark.parametrize("rule", [rjt.default_rule, lambda *_: "normal"])
def test_a_tied_head_takes_the_embeddings_values(head_first, rule):
    def build():
        head, embed = nn.Linear(4, 10, bias=False), nn.Embedding(10, 4, padding_idx=2)
        head.weight = embed.weight
        return nn.Sequential(head, embed) if head_first else nn.Sequential(embed, head)

    model = rjt.init_(on_meta(build), KEY, rule)
    expected = rj.normal(KEY.fold_in("0.weight"), (10, 4))
    expected[2] = 0
    assert_same(model[0].weight.detach(), expected)
    assert model[0].weight is model[1].weight and model[0].weight.requires_grad


def test_what_a_rule_may_give():
    values = {
        "0.weight": "normal(0, 0.02)",
        "0.bias": 0.5,
        "1.weight": torch.arange(4.0),
        "1.bias": None,
        "2.weight": nn.init.orthogonal_,
        "2.bias": lambda tensor: torch.arange(len(tensor)),
        "3.weight": lambda tensor: tensor.mul_(0.5),
        "3.bias": lambda tensor: rjt.fill_(tensor, "gamma", KEY, alpha=2),
    }

    def build():
        return nn.Sequential(*(nn.Linear(4, 4) for _ in range(4)))

    model = made(build)
    kept, own = model[1].bias.clone(), rjt.init_(build(), KEY)
    rjt.init_(model, KEY, lambda name, *_: values[name]).requires_grad_(False)
    assert_same(model[0].weight, rj.normal(KEY.fold_in("0.weight"), (4, 4), std=0.02))
    assert model[0].bias.eq(0.5).all() and torch.equal(model[1].bias, kept)
    assert model[1].weight.tolist() == [[0, 1, 2, 3]] * 4 and model[2].bias.tolist() == [0, 1, 2, 3]
    torch.testing.assert_close(model[2].weight @ model[2].weight.T, torch.eye(4))
    assert torch.equal(model[3].weight, own[3].weight / 2)
    assert_same(model[3].bias, rj.gamma(KEY, 4, 2))


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.g, self.shift = nn.Parameter(torch.ones(4)), nn.Parameter(torch.zeros(4))
        self.register_buffer("inv_freq", 0.5 ** torch.arange(4))


def test_what_no_initialiser_sets_is_kept_or_refused():
    def build():
        table = nn.Embedding.from_pretrained(torch.arange(8.0).view(2, 4))
        return nn.Sequential(nn.Linear(4, 4), Norm(), table)

    assert_equal_models(rjt.init_(build(), KEY)[1:], build()[1:])
    model = on_meta(build)
    with pytest.raises(ValueError, match=r"1.g is on the meta .* 1.shift, 1.inv_freq, 2.weight"):
        rjt.init_(model, KEY)
    own = tensors(build())
    rjt.init_(
        model, KEY, lambda name, *rest: own[name] if name > "1" else rjt.default_rule(name, *rest)
    )
    assert_equal_models(model, rjt.init_(build(), KEY))

    emptied = on_meta(Norm).to_empty(device="cpu")
    for tensor in tensors(emptied).values():
        tensor.data.zero_()
    with pytest.raises(ValueError, match="g gets no values"):
        rjt.init_(emptied, KEY)


class Inline(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Linear(4, 4) for _ in range(2))
        self.gate, self.out = nn.Linear(4, 4), nn.Linear(4, 4)
        nn.init.xavier_normal_(self.out.weight)
        self.gate.weight.data.mul_(0.1)
        for name, tensor in self.named_parameters():
            if name == "blocks.1.weight":
                nn.init.normal_(tensor, std=1 / math.sqrt(8))
        table = torch.zeros(4, 4)
        table[:, 0::2] = 1
        self.sizes = {}
        self.sizes["table"] = table.add_(1).shape


@pytest.mark.parametrize("place", [made, on_meta])
def test_what_a_constructor_writes_is_not_guessed(place):
    message = r"blocks.1.weight .*is set by Inline.__init__.* 2 more .*: gate.weight, out.weight$"
    with pytest.raises(ValueError, match=message):
        rjt.init_(place(Inline), KEY)


class Odd(nn.Module):
    def __init__(self, reset):
        super().__init__()
        self.weight, self.reset = nn.Parameter(torch.arange(4.0)), reset

    def reset_parameters(self):
        self.reset(self.weight)


@pytest.mark.parametrize(
    ("reset", "value", "message"),
    [
        (lambda w: w[:2].zero_(), ..., "1.weight gets no values"),
        (lambda w: w.mul_(2), ..., "1.weight gets no values"),
        (lambda w: w.copy_(torch.empty(4)), ..., "1.weight gets no values"),
        (lambda w: w.copy_(torch.tensor(np.random.rand(4))), ..., "NumPy's global generator"),
        (lambda w: w.missing, ..., "1.weight has an initialiser that cannot be replayed"),
        (nn.init.ones_, "normal(0, -1)", "1.weight.*std is -1"),
        (nn.init.ones_, "normal(0, sigma)", "1.weight.*sigma"),
        (nn.init.ones_, torch.ones(3), "1.weight.*size"),
        (nn.init.ones_, torch.ones(4, device="meta"), "1.weight.*meta"),
        (nn.init.ones_, lambda w: None, "1.weight.*must set every element"),
        (nn.init.ones_, [1, 2], "1.weight.*must be an expression"),
    ],
)
def test_an_error_changes_nothing(reset, value, message):
    def rule(name, module, tensor):
        is_chosen = name == "1.weight" and value is not ...
        return value if is_chosen else rjt.default_rule(name, module, tensor)

    model = nn.Sequential(nn.Linear(2, 2), Odd(reset), nn.Linear(2, 2, device="meta"))
    before = {name: tensor.clone() for name, tensor in tensors(model[:2]).items()}
    generator = rj.Generator(KEY)
    with pytest.raises(ValueError, match=message):
        rjt.init_(model, generator, rule)
    torch.testing.assert_close(tensors(model[:2]), before, rtol=0, atol=0)
    assert model[2].weight.is_meta and generator.calls == 0


def test_lazy_modules_and_meta_tensors_left_alone_are_refused():
    with pytest.raises(ValueError, match="weight is lazy"):
        rjt.init_(nn.LazyLinear(3), KEY)
    with pytest.raises(ValueError, match="weight is on the meta device"):
        rjt.init_(nn.Linear(2, 2, device="meta"), KEY, lambda *_: None)


@pytest.mark.parametrize("context", [torch.device("meta"), torch.inference_mode()])
def test_the_callers_context_changes_nothing(context):
    model = on_meta(Custom)
    with context:
        rjt.init_(model, KEY)
    assert_equal_models(model, rjt.init_(made(Custom), KEY))
