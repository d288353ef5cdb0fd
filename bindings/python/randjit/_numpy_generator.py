"""NumPy's Generator, with every method replaced. NumPy's own documentation describes them."""

from __future__ import annotations

import builtins
from typing import Any, Self

import numpy as np

from . import _numpy_laws as laws
from . import _numpy_orders as orders
from . import _numpy_vectors as vectors
from ._numpy_bits import BitGenerator
from ._numpy_integers import integers

_F64 = np.float64
_UNIT, _NORMAL, _EXPONENTIAL, _GAMMA = (
    table[np.dtype(_F64)].draw
    for table in (laws.RANDOM, laws.STANDARD_NORMAL, laws.STANDARD_EXPONENTIAL, laws.STANDARD_GAMMA)
)


class Generator(np.random.Generator):
    """Make one with `default_rng`. Each call of a method is one fill, with a key of its own."""

    __slots__ = ("_stream",)

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        if not isinstance(bit_generator, np.random.BitGenerator):
            raise ValueError(
                f"bit_generator is {bit_generator!r}; it must be a BitGenerator object"
            )
        if not isinstance(bit_generator, BitGenerator):
            bit_generator = BitGenerator(bit_generator)
        super().__init__(bit_generator)
        self._stream = bit_generator._stream

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bit_generator,)

    def __str__(self) -> str:
        return f"Generator(randjit, {self._stream.engine()})"

    def spawn(self, n_children: int) -> list[Self]:  # type: ignore[override, unused-ignore]
        return [type(self)(child) for child in self.bit_generator.spawn(n_children)]

    def _floats(self, table: Any, size: Any, dtype: Any, out: Any, *params: Any) -> Any:
        law = table.get(np.dtype(dtype))
        if law is None:
            raise TypeError(f"dtype is {np.dtype(dtype)}; it must be float32 or float64")
        if out is None:
            return law.draw(self._stream, size, *params)
        return law.carefully(self._stream, size, *params, out=out)

    def random(self, size: Any = None, dtype: Any = _F64, out: Any = None) -> Any:
        if dtype is _F64 and out is None:
            return _UNIT(self._stream, size)
        return self._floats(laws.RANDOM, size, dtype, out)

    def standard_normal(self, size: Any = None, dtype: Any = _F64, out: Any = None) -> Any:
        if dtype is _F64 and out is None:
            return _NORMAL(self._stream, size)
        return self._floats(laws.STANDARD_NORMAL, size, dtype, out)

    def standard_exponential(
        self, size: Any = None, dtype: Any = _F64, method: Any = "zig", out: Any = None
    ) -> Any:
        if dtype is _F64 and out is None:
            return _EXPONENTIAL(self._stream, size)
        return self._floats(laws.STANDARD_EXPONENTIAL, size, dtype, out)

    def standard_gamma(
        self, shape: Any, size: Any = None, dtype: Any = _F64, out: Any = None
    ) -> Any:
        if dtype is _F64 and out is None:
            return _GAMMA(self._stream, size, shape)
        return self._floats(laws.STANDARD_GAMMA, size, dtype, out, shape)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        return integers(self._stream, low, high, size, dtype, endpoint)

    def bytes(self, length: Any) -> builtins.bytes:
        (count,) = laws.as_size(length)
        words = laws.fill(self._stream, np.empty(-(-count // 4), np.uint32), "bits")
        return words.view(np.uint8)[:count].tobytes()

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        # The library would take equal ends.
        is_wide = isinstance(left, int | float) and isinstance(right, int | float) and left < right
        draw = laws.TRIANGULAR.draw if is_wide else laws.TRIANGULAR.carefully
        return draw(self._stream, size, left, mode, right)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return laws.BETA.draw(self._stream, size, a, b)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return laws.BINOMIAL.draw(self._stream, size, n, p)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        return laws.CHISQUARE.draw(self._stream, size, df)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.EXPONENTIAL.draw(self._stream, size, scale)

    def f(self, dfnum: Any, dfden: Any, size: Any = None) -> Any:
        return laws.F.draw(self._stream, size, dfnum, dfden)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.GAMMA.draw(self._stream, size, shape, scale)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return laws.GEOMETRIC.draw(self._stream, size, p)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.GUMBEL.draw(self._stream, size, loc, scale)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        return laws.HYPERGEOMETRIC.draw(self._stream, size, ngood, nbad, nsample)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.LAPLACE.draw(self._stream, size, loc, scale)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.LOGISTIC.draw(self._stream, size, loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return laws.LOGNORMAL.draw(self._stream, size, mean, sigma)

    def logseries(self, p: Any, size: Any = None) -> Any:
        return laws.LOGSERIES.draw(self._stream, size, p)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return laws.NEGATIVE_BINOMIAL.draw(self._stream, size, n, p)

    def noncentral_chisquare(self, df: Any, nonc: Any, size: Any = None) -> Any:
        return laws.NONCENTRAL_CHISQUARE.draw(self._stream, size, df, nonc)

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None) -> Any:
        return laws.NONCENTRAL_F.draw(self._stream, size, dfnum, dfden, nonc)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.NORMAL.draw(self._stream, size, loc, scale)

    def pareto(self, a: Any, size: Any = None) -> Any:
        return laws.PARETO.draw(self._stream, size, a)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return laws.POISSON.draw(self._stream, size, lam)

    def power(self, a: Any, size: Any = None) -> Any:
        return laws.POWER.draw(self._stream, size, a)

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        return laws.RAYLEIGH.draw(self._stream, size, scale)

    def standard_cauchy(self, size: Any = None) -> Any:
        return laws.STANDARD_CAUCHY.draw(self._stream, size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return laws.STANDARD_T.draw(self._stream, size, df)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return laws.UNIFORM.draw(self._stream, size, low, high)

    def vonmises(self, mu: Any, kappa: Any, size: Any = None) -> Any:
        return laws.VONMISES.draw(self._stream, size, mu, kappa)

    def wald(self, mean: Any, scale: Any, size: Any = None) -> Any:
        return laws.WALD.draw(self._stream, size, mean, scale)

    def weibull(self, a: Any, size: Any = None) -> Any:
        return laws.WEIBULL.draw(self._stream, size, a)

    def zipf(self, a: Any, size: Any = None) -> Any:
        return laws.ZIPF.draw(self._stream, size, a)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        return vectors.dirichlet(self._stream, alpha, size)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        return vectors.multinomial(self._stream, n, pvals, size)

    def multivariate_hypergeometric(
        self, colors: Any, nsample: Any, size: Any = None, method: Any = "marginals"
    ) -> Any:
        return vectors.multivariate_hypergeometric(self._stream, colors, nsample, size, method)

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: Any = "warn",
        tol: float = 1e-8,
        *,
        method: Any = "svd",
    ) -> Any:
        return vectors.multivariate_normal(self._stream, mean, cov, size, check_valid, tol, method)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        return orders.choice(self._stream, a, size, replace, p, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        orders.shuffle(self._stream, x, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        return orders.permutation(self._stream, x, axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        return orders.permuted(self._stream, x, axis, out)


Generator.__module__ = "randjit.numpy"
