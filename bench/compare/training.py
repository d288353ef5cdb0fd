"""The calls of a training run and of a serving stack, beside the framework's own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from frameworks import KEY, imported, jax, torch
from race import Entrant, Run, race_row, repeated
from rows import Row, faster

# Takes a count, and `is_ours`: whether the call is to be randjit's.
Maker = Callable[..., Run]


def rjt() -> Any:
    return imported("randjit.torch")


def fill(count: int, is_ours: bool) -> Run:
    out = torch().empty(count)
    return repeated(partial(rjt().fill_, out, "normal", KEY) if is_ours else out.normal_)


def dropout(count: int, is_ours: bool) -> Run:
    x, gradient = torch().ones(count, requires_grad=True), torch().ones(count)
    drop, grad = (rjt() if is_ours else torch().nn.functional).dropout, torch().autograd.grad
    return repeated(lambda: grad(drop(x, 0.1), x, gradient))


def in_mode(call: Callable[[], Any], is_ours: bool) -> Run:
    run: Run = rjt().mode()(repeated(call)) if is_ours else repeated(call)
    return run


def normal_in_mode(count: int, is_ours: bool) -> Run:
    return in_mode(torch().empty(count).normal_, is_ours)


def mlp_steps(count: int, is_ours: bool) -> Run:
    """Twenty steps, so that entering the mode counts no more than in a real run."""
    nn = torch().nn
    model = nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Dropout(0.1), nn.Linear(256, 10))
    optimizer, x = torch().optim.SGD(model.parameters(), 1e-3), torch().ones(count // 256, 128)

    def steps() -> None:
        for _ in range(20):
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()

    return in_mode(steps, is_ours)


def many_tensors(count: int, is_ours: bool) -> Run:
    tensors = [torch().empty(count // 375 + n % 7 * 4 - 12) for n in range(300)]
    if is_ours:
        return repeated(partial(rjt().foreach_fill_, tensors, "normal", KEY))
    return repeated(lambda: [tensor.normal_() for tensor in tensors])


def tokens(top_p: float, count: int, is_ours: bool) -> Run:
    logits = rjt().sample("normal(0, 3)", KEY, (16, count * 150_000 // 2**21))

    def by_sorting() -> Any:
        chances, order = logits.softmax(-1).sort(-1, descending=True)
        chances[chances.cumsum(-1) - chances >= top_p] = 0
        return order.gather(-1, torch().multinomial(chances, 1))

    if is_ours:
        return repeated(partial(rjt().sample_logits, logits, KEY, top_p=top_p))
    return repeated(by_sorting if top_p < 1 else lambda: torch().multinomial(logits.softmax(-1), 1))


def jax_gamma(count: int, is_ours: bool) -> Run:
    key = jax().random.key(1, impl=imported("randjit.jax").native_prng if is_ours else None)
    draw = jax().jit(lambda key: jax().random.gamma(key, 2.5, (count,)))
    return repeated(lambda: draw(key).block_until_ready())


CALLS: list[tuple[str, int, Maker, float]] = [
    ("fill_, over normal_", 16, fill, 0.2),
    ("dropout, forward and backward", 2**8, dropout, 0.6),
    ("dropout, forward and backward", 2**14, dropout, 1.5),
    ("dropout, forward and backward", 2**22, dropout, 5),
    ("normal_ in the mode", 2**22, normal_in_mode, 3.5),
    ("20 steps of a small MLP in the mode", 2**14, mlp_steps, 0.95),
    ("300 tensors of about 700, over a loop of normal_", 2**18, many_tensors, 2),
    ("tokens of 16 x 150,000, over softmax and multinomial", 2**21, partial(tokens, 1), 12),
    ("tokens with top-p, over a sort", 2**21, partial(tokens, 0.9), 15),
    ("jax.random.gamma on native_prng, over Threefry", 2**14, jax_gamma, 0.5),
]


def rows() -> Iterator[Row]:
    for name, count, make, times in CALLS:
        # The framework's is named as ours too, so that it is never cut to a smaller size.
        columns = {
            column: [Entrant("randjit", column, partial(make, is_ours=column == "randjit"), None)]
            for column in ("randjit", "its own")
        }
        check = faster("× its own", "randjit", "its own", times=times)
        yield race_row("training", name, count, columns, check, per_call=True)
