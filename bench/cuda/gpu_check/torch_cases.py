"""The Python package on PyTorch's tensors, against the interpreter.

A rehearsal takes the steps of a stream's or a graph's case eagerly, and reports it as not run.
"""

import os
import shutil
from collections.abc import Callable
from typing import Any

import randjit as rj
import randjit.torch as rjt
import torch

from . import expect
from .expect import KEY, SHAPE
from .frameworks import torch_device
from .target import Target
from .worker import NotRun


def empty(target: Target) -> Any:
    return torch.empty(SHAPE, device=torch_device(target))


def words_of(key: rj.Key, target: Target) -> Any:
    return torch.from_numpy(key.words()).to(torch_device(target))


def captured(target: Target, step: Callable[[], Any]) -> Callable[[], Any]:
    """What replays `step`."""
    if not target.is_gpu:
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], Any] = graph.replay
    return replay


def require_gpu(target: Target) -> None:
    if not target.is_gpu:
        raise NotRun("the CPU has no streams or graphs")


def dropped_ones(key: rj.Key) -> Any:
    return 2 * rj.bernoulli(key, SHAPE, device="reference")


def check_fills(target: Target) -> None:
    out = torch.empty(SHAPE[::-1], device=torch_device(target)).T
    std = rj.uniform(KEY, SHAPE[1], device="reference")
    expect.same("fill_", rjt.fill_(out, "normal", KEY, std=std), expect.normal(std=std))
    expect.same("DLPack", rj.fill(out, "normal", KEY), expect.normal())
    plan = rj.prepare("normal", SHAPE, std=2, device="cuda" if target.is_gpu else None)
    expect.same("a plan", plan.fill(out, KEY), expect.normal(std=2))
    shard = torch.empty(SHAPE[0], 16, dtype=torch.bfloat16, device=out.device)
    rjt.fill_(shard, "normal", KEY, global_shape=SHAPE, start=(0, 24))
    expect.same("a shard", shard, expect.normal(dtype="bf16")[:, 24:40].astype("float32"))


def check_dropout_and_rounding(target: Target) -> None:
    x = empty(target).fill_(1).requires_grad_()
    y = rjt.dropout(x, 0.5, KEY)
    expect.same("dropout", y, dropped_ones(KEY))
    expect.same("its gradient", torch.autograd.grad(y.sum(), x)[0], dropped_ones(KEY))
    values = expect.normal()
    rounded = rjt.stochastic_round(torch.from_numpy(values).to(x.device), torch.float16, KEY)
    wanted = rj.sample("stochastic_round(x)", KEY, SHAPE, "f16", x=values, device="reference")
    expect.same("stochastic_round", rounded, wanted)


def check_a_model_is_initialised(target: Target) -> None:
    model = torch.nn.Embedding(*SHAPE, device="meta").to_empty(device=torch_device(target))
    rjt.init_(model, KEY)
    expect.same("init_", model.weight, expect.normal(KEY.fold_in("weight")))


def check_logits_on_the_device(target: Target) -> None:
    logits = expect.normal()
    out = torch.empty(SHAPE[0], dtype=torch.int64, device=torch_device(target))
    rjt.fill_(out, "categorical", KEY, logits=torch.from_numpy(logits).to(out.device))
    expect.same("categorical", out, rj.categorical(KEY, logits=logits, device="reference"))


def fail_on_an_element(target: Target, in_place: bool) -> tuple[Any, Any]:
    """The output, and the parameter that had an invalid element."""
    std = empty(target).fill_(1)
    std[14, 0] = -1
    out, other = std.clone() if in_place else empty(target), empty(target)
    # A GPU's fill does not wait, so there it is the next call that raises.
    with expect.error(ValueError, "std is -1.*element 700"):
        rjt.fill_(out, "normal", KEY, std=out if in_place else std)
        if target.is_gpu:
            torch.cuda.synchronize()
            rjt.fill_(other, "normal", KEY)
    expect.same("a fill after the error", rjt.fill_(other, "normal", KEY), expect.normal())
    return out, std


def check_an_invalid_element_raises(target: Target) -> None:
    fail_on_an_element(target, in_place=False)


def check_a_fill_in_place_checks_before_it_writes(target: Target) -> None:
    out, std = fail_on_an_element(target, in_place=True)
    expect.same("a failed fill in place", out, std)
    out.fill_(2)
    expect.same("a valid one", rjt.fill_(out, "normal", KEY, std=out), expect.normal(std=2))


def check_a_side_stream(target: Target) -> None:
    require_gpu(target)
    out = rjt.fill_(empty(target), "normal", KEY)
    torch.cuda.synchronize()
    side = torch.cuda.Stream()
    fills: list[tuple[Any, dict[str, int]]] = [
        (rjt.fill_, {}),
        (rj.fill, {"cuda_stream": side.cuda_stream}),
    ]
    with torch.cuda.stream(side):
        for fill, options in fills:
            # A fill on any other stream would finish before the zeroing.
            torch.cuda._sleep(100_000_000)
            fill(out.zero_(), "normal", KEY, **options)
            expect.same("a fill on a side stream", out.clone(), expect.normal())


def check_a_graph_reads_its_key(target: Target) -> None:
    out, words = empty(target), words_of(KEY, target)
    # With no run before it, the kernel is compiled and loaded during the capture.
    replay = captured(target, lambda: rjt.fill_(out, "laplace", words))
    for key in KEY.split(3):
        words.copy_(words_of(key, target))
        replay()
        expect.same("a replay", out, rj.sample("laplace", key, SHAPE, device="reference"))
    require_gpu(target)


def check_a_graph_advances_a_device_generator(target: Target) -> None:
    out, ones, dropped = empty(target), empty(target).fill_(1), empty(target)
    eager = rj.Generator(KEY)
    generator = rj.DeviceGenerator(eager, "cuda" if target.is_gpu else "reference")

    def step() -> None:
        stream = torch.cuda.current_stream().cuda_stream if target.is_gpu else None
        rj.fill(out, "normal", generator, cuda_stream=stream)
        dropped.copy_(rjt.dropout(ones, 0.5, generator))

    step()
    replay = captured(target, step)
    for turn in range(4):
        expect.same("a replayed fill", out, expect.normal(eager.next_key()))
        expect.same("a replayed dropout", dropped, dropped_ones(eager.next_key()))
        if generator.read().save() != eager.save():
            raise AssertionError("the generator is out of step")
        if turn == 1:
            generator.write(eager := rj.Generator(7))
        replay()
    require_gpu(target)


def check_a_capture_refuses_a_generator_on_the_host(target: Target) -> None:
    require_gpu(target)
    out, generator = empty(target), rj.Generator(KEY)

    def step() -> None:
        with expect.error(ValueError, "captur"):
            rjt.fill_(out, "normal", generator)
        rjt.fill_(out, "normal", KEY)

    captured(target, step)()
    expect.same("the rest of the graph", out, expect.normal())
    if generator.calls != 0:
        raise AssertionError("the refused call advanced the generator")


def train_compiled(target: Target, **options: str) -> None:
    block = torch.compile(lambda x, key: rjt.dropout(x, 0.5, key) + 1, fullgraph=True, **options)
    # With CUDA graphs, the first step warms up, the second records and the others replay.
    for key in KEY.split(4):
        x = empty(target).fill_(1).requires_grad_()
        y = block(x, words_of(key, target))
        expect.same("a compiled dropout", y, dropped_ones(key) + 1)
        expect.same("its gradient", torch.autograd.grad(y.sum(), x)[0], dropped_ones(key))


def check_compile(target: Target) -> None:
    train_compiled(target, backend="aot_eager")


def check_compile_with_inductor(target: Target) -> None:
    if not any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang"))):
        raise NotRun("Inductor needs a C compiler")
    train_compiled(target, mode="reduce-overhead")


def check_the_mode_gives_the_cpus_numbers(target: Target) -> None:
    def draws(device: Any) -> list[Any]:
        torch.manual_seed(1)
        ones = torch.ones(SHAPE, device=device)
        plain = [torch.randn_like(ones), torch.randperm(99, device=device), torch.poisson(ones)]
        return [*plain, torch.nn.functional.dropout(ones), torch.multinomial(ones, 1)]

    with rjt.mode():
        for ours, wanted in zip(draws(torch_device(target)), draws("cpu"), strict=True):
            expect.same("an operator in the mode", ours, wanted)


def check_a_graph_draws_afresh_in_the_mode(target: Target) -> None:
    out, ones = empty(target), empty(target).fill_(1)
    with rjt.mode():
        replay = captured(target, lambda: out.normal_().add_(rjt.dropout(ones, 0.5)))
        seen = {(replay(), out.sum().item())[1] for _ in range(3)}
    if len(seen) != 3:
        raise AssertionError("replays repeated their draws")
    require_gpu(target)


def check_gradients(target: Target) -> None:
    alpha = empty(target).fill_(2.5).requires_grad_()
    rjt.sample("gamma", KEY, alpha=alpha).sum().backward()
    wanted = rj.sample("grad alpha: gamma", KEY, SHAPE, alpha=2.5, device="reference")
    expect.same("a gradient", alpha.grad, wanted)


def check_a_graph_of_a_list_and_of_tokens(target: Target) -> None:
    tensors, words = [empty(target)[:rows].clone() for rows in (1, 37, 5)], words_of(KEY, target)
    tokens = torch.empty(SHAPE[0], dtype=torch.int64, device=words.device)
    rounded = empty(target).to(torch.float8_e4m3fn)

    def step() -> None:
        rjt.foreach_fill_(tensors, "normal", words, std=[3, 1, 2])
        tokens.copy_(rjt.sample_logits(tensors[1], rjt.fold_in(words, 9), 0.8, 20, 0.9))
        rjt.stochastic_round(tensors[1], rounded.dtype, words, out=rounded)

    replay = captured(target, step)
    for key in KEY.split(2):
        words.copy_(words_of(key, target))
        replay()
        logits = expect.normal(key.fold_in(1))
        expect.same("a list", tensors[1], logits)
        expect.same("tokens", tokens, rj.sample_logits(logits, key.fold_in(9), 0.8, 20, 0.9))
        wanted = rj.sample("f32(stochastic_round(x, f8e4m3fn))", key, x=logits, device="reference")
        expect.same("fp8", rounded.float(), wanted)
    require_gpu(target)
