"""The Python package on JAX's arrays, against the interpreter."""

from typing import Any

import jax
import numpy as np
import randjit as rj
import randjit.jax as rjx
from jax.extend.random import threefry2x32_p

from . import expect
from .expect import KEY, SHAPE
from .frameworks import require_jax_device
from .target import Target


def words_of(keys: list[rj.Key]) -> Any:
    return np.stack([key.words() for key in keys])


def check_a_sharded_batch(target: Target) -> None:
    require_jax_device(target)
    keys = KEY.split(jax.device_count())
    rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "rows"), jax.P("rows"))
    draw = jax.vmap(lambda words: rjx.sample("normal", words, SHAPE, std=0.02))
    wanted = np.stack([expect.normal(key, std=0.02) for key in keys])
    expect.same("sample", jax.jit(draw, out_shardings=rows)(words_of(keys)), wanted)


def check_a_traced_start(target: Target) -> None:
    require_jax_device(target)
    row = jax.jit(lambda at: rjx.sample("normal", KEY, (1, 50), global_shape=SHAPE, start=(at, 0)))
    for at in (36, 5):
        expect.same("a traced start", row(at), expect.normal()[at : at + 1])


def check_a_loop(target: Target) -> None:
    """XLA may record a loop's body as a CUDA graph, and replay it with other keys."""
    require_jax_device(target)
    loop = jax.jit(lambda batch: jax.lax.map(lambda key: -rjx.sample("normal", key, SHAPE), batch))
    for parent in KEY.split(3):
        keys = parent.split(3)
        expect.same("a loop", loop(words_of(keys)), -np.stack([expect.normal(k) for k in keys]))


def check_logits_on_the_device(target: Target) -> None:
    require_jax_device(target)
    logits = expect.normal()
    drawn = jax.jit(lambda logits: rjx.sample("categorical", KEY, logits=logits))(logits)
    expect.same("categorical", drawn, rj.categorical(KEY, logits=logits, device="reference"))


def check_an_invalid_element_raises(target: Target) -> None:
    require_jax_device(target)
    draw = jax.jit(lambda std: rjx.sample("normal", KEY, std=std))
    valid = np.ones(SHAPE, np.float32)
    invalid = valid.copy()
    invalid[14, 0] = -1
    # A GPU's fill does not wait, so there it may be the next call that raises.
    with expect.error(jax.errors.JaxRuntimeError, "std is -1.*element 700"):
        draw(invalid).block_until_ready()
        draw(valid).block_until_ready()
    expect.same("a call after the error", draw(valid), expect.normal())


def check_keys_for_jax_random(target: Target) -> None:
    require_jax_device(target)
    inputs = rj.bits(KEY, (4, 100), device="reference")
    theirs = np.stack(threefry2x32_p.bind(*inputs))
    expect.same("threefry2x32", np.stack(rjx.threefry2x32(*inputs)), theirs)
    folded = jax.random.fold_in(jax.random.key(42, impl=rjx.native_prng), 7)
    wanted = rj.bits(KEY.fold_in(7), SHAPE, device="reference")
    expect.same("native_prng", jax.random.bits(folded, SHAPE), wanted)


def check_gradients_and_tokens(target: Target) -> None:
    require_jax_device(target)
    logits = expect.normal()
    by_std = jax.grad(lambda std: rjx.sample("normal", KEY, std=std).sum())(np.ones_like(logits))
    expect.same("a gradient", by_std, logits)
    tokens = jax.jit(lambda x: rjx.sample_logits(x, KEY, 0.8, 20, 0.9))(logits)
    expect.same("tokens", tokens, rj.sample_logits(logits, KEY, 0.8, 20, 0.9))
