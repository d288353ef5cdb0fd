"""Choosing a token for each row of logits."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._device_generator import fill_source
from ._fill import KeyLike


def sample_logits(
    logits: ArrayLike,
    keys: KeyLike,
    temperature: ArrayLike = 1,
    top_k: ArrayLike = 0,
    top_p: ArrayLike = 1,
    min_p: ArrayLike = 0,
    *,
    threads: int | None = None,
) -> NDArray[np.int64]:
    """A class for each row of `logits`, which is [rows, classes].

    Each setting is a number, or has a value for each row. They apply in this order. Of classes with
    equal logits, the earlier one counts as the likelier.

    Args:
        keys: Words [rows, 4], as from `key.fold_in(ids)`. With one key, row r uses `fold_in(r)`.
        temperature: Divides the logits. 0 gives the first largest.
        top_k: Keeps so many of the likeliest classes. 0 keeps all.
        top_p: Keeps the fewest of the likeliest that have this share of what is left.
        min_p: Keeps those that are at least this times as likely as the likeliest.

    Raises:
        ValueError: If a row holds a NaN, or nothing but -inf.
    """
    rows: Any = logits if hasattr(logits, "shape") else np.asarray(logits, np.float64)
    tokens = np.empty(tuple(rows.shape[:1]), np.int64)
    settings = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    _core.sample_logits(rows, fill_source(keys), tokens, {**settings, "threads": threads})
    return tokens
