"""The distributions that take arrays."""

import json

import numpy as np
from command import refuse, sample


def test_vectors_broadcast_over_leading_axes() -> None:
    params = {"n": [[7], [9]], "weights": [[0, 1, 0], [0, 0, 2]]}
    request = json.dumps({"distribution": "multinomial", "params": params, "shape": [4, 2, 3]})
    assert sample("-", request.encode()).tolist() == [[[0, 7, 0], [0, 0, 9]]] * 4


def test_a_permutation_longer_than_a_chunk_holds_each_number_once() -> None:
    assert np.array_equal(np.sort(sample("permutation --shape 2500000")), np.arange(2_500_000))


def test_a_shape_must_end_in_the_length_of_a_draw() -> None:
    request = b'{"distribution": "dirichlet", "params": {"alpha": [1, 2, 3]}, "shape": [5, 2]}'
    assert "must be 3" in refuse("sample -", request)
