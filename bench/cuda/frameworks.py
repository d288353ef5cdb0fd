"""Checks the installed randjit package on PyTorch's or JAX's GPU arrays, against the interpreter.

With `--device reference` the same steps run on the CPU, apart from streams and graphs.
"""

import argparse
import importlib.util
import sys
from typing import Any

UNAVAILABLE = 77
SHAPE = (37, 50)


def expected(key: Any, **arguments: Any) -> Any:
    import randjit as rj

    return rj.normal(key, SHAPE, device="reference", **arguments)


def require_equal(what: str, actual: Any, wanted: Any) -> None:
    if actual.tolist() != wanted.tolist():
        sys.exit(f"{what} gave other values than the interpreter")


def check_streams_and_graphs(key: Any) -> None:
    import randjit as rj
    import randjit.torch as rjt
    import torch

    out = torch.empty(SHAPE, device="cuda")
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        # A fill on any other stream would finish before the zeroing.
        for fill, options in ((rjt.fill_, {}), (rj.fill, {"cuda_stream": side.cuda_stream})):
            torch.cuda._sleep(100_000_000)
            fill(out.zero_(), "normal", key, **options)
            require_equal("a fill on a side stream", out.clone(), expected(key))

    words = torch.from_numpy(key.words()).cuda()
    rjt.fill_(out, "normal", words)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rjt.fill_(out, "normal", words)
    for step in key.split(3):
        words.copy_(torch.from_numpy(step.words()))
        graph.replay()
        require_equal("a replayed graph", out, expected(step))


def check_torch(on_gpu: bool) -> bool:
    import randjit as rj
    import randjit.torch as rjt
    import torch

    if on_gpu and not torch.cuda.is_available():
        return False
    device, key = "cuda" if on_gpu else "cpu", rj.key(42)
    std = rj.uniform(key, SHAPE[1], device="reference")
    wanted = expected(key, std=std)
    require_equal("sample", rj.normal(key, SHAPE, std=std, device=device), wanted)
    out = torch.empty(SHAPE[::-1], device=device).T
    require_equal("fill_", rjt.fill_(out, "normal", key, std=std), wanted)
    require_equal("DLPack", rj.fill(out, "normal", key), expected(key))
    plan = rj.prepare("normal", SHAPE, std=2, device=device)
    require_equal("a plan", plan.fill(out, key), expected(key, std=2))

    x = torch.ones(SHAPE, device=device, requires_grad=True)
    y = rjt.dropout(x, 0.5, key)
    wanted = 2 * rj.bernoulli(key, SHAPE, device="reference")
    require_equal("dropout", y, wanted)
    require_equal("dropout's gradient", torch.autograd.grad(y.sum(), x)[0], wanted)
    wanted = rj.sample("stochastic_round(x)", key, SHAPE, "f16", x=out.tolist(), device="reference")
    require_equal("stochastic_round", rjt.stochastic_round(out, torch.float16, key), wanted)
    if on_gpu:
        check_streams_and_graphs(key)
    return True


def check_jax(on_gpu: bool) -> bool:
    import jax
    import numpy as np
    import randjit as rj
    import randjit.jax as rjx
    from jax.extend.random import threefry2x32_p

    if on_gpu and jax.default_backend() != "gpu":
        return False
    key = rj.key(42)
    keys = key.split(jax.device_count())
    words = np.stack([each.words() for each in keys])
    rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "rows"), jax.P("rows"))
    draw = jax.vmap(lambda words: rjx.sample("normal", words, SHAPE, std=0.02))
    wanted = np.stack([expected(each, std=0.02) for each in keys])
    require_equal("sample", jax.jit(draw, out_shardings=rows)(words), wanted)
    last = jax.jit(lambda at: rjx.sample("normal", key, (1, 50), global_shape=SHAPE, start=(at, 0)))
    require_equal("a traced start", last(36), expected(key)[36:])

    inputs = rj.bits(key, (4, 100), device="reference")
    theirs = np.stack(threefry2x32_p.bind(*inputs))
    require_equal("threefry2x32", np.stack(rjx.threefry2x32(*inputs)), theirs)
    folded = jax.random.fold_in(jax.random.key(42, impl=rjx.native_prng), 7)
    wanted = rj.bits(key.fold_in(7), SHAPE, device="reference")
    require_equal("native_prng", jax.random.bits(folded, SHAPE), wanted)
    return True


def main() -> int:
    checks = {"torch": check_torch, "jax": check_jax}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=checks)
    parser.add_argument("--device", choices=["cuda", "reference"], default="cuda")
    arguments = parser.parse_args()
    for package in ("randjit", arguments.framework):
        if importlib.util.find_spec(package) is None:
            print(f"{sys.executable} has no package {package}")
            return UNAVAILABLE
    if not checks[arguments.framework](arguments.device == "cuda"):
        print(f"this {arguments.framework} has no CUDA device")
        return UNAVAILABLE
    return 0


if __name__ == "__main__":
    sys.exit(main())
