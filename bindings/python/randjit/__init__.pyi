"""JIT-compiled random numbers, with the same bits on every device, shard and thread count.

    import randjit as rj

    rng = rj.Generator(42)
    weights = rj.normal(rng, (4096, 4096), std=0.02)
    rj.fill(weights, "uniform(-a, a)", rng, a=0.1)

`randjit.numpy.default_rng` stands in for NumPy's own.
`randjit.torch`, `randjit.jax` and `randjit.dask` import their framework on first use.
"""
# Written by scripts/generate.py.

from math import inf
from typing import Any, Unpack

from numpy.typing import ArrayLike, NDArray

from . import compat as compat
from . import dask as dask
from . import jax as jax
from . import numpy as numpy
from . import torch as torch
from ._arrays import Shape
from ._fill import KeyLike, Options
from ._catalogue import distributions as distributions
from ._catalogue import engines as engines
from ._catalogue import devices as devices
from ._catalogue import compile_count as compile_count
from ._choice import choice as choice
from ._choice import shuffled as shuffled
from ._device_generator import DeviceGenerator as DeviceGenerator
from ._fill import fill as fill
from ._fill import sample as sample
from ._fill import Plan as Plan
from ._fill import prepare as prepare
from ._keys import Key as Key
from ._keys import key as key
from ._keys import Generator as Generator
from ._reduce import Estimate as Estimate
from ._reduce import reduce as reduce
from ._reduce import estimate as estimate
from ._reduce import count as count
from ._tokens import sample_logits as sample_logits

__version__: str
__all__ = ['DeviceGenerator', 'Estimate', 'Generator', 'Key', 'Plan', 'choice', 'compile_count', 'count', 'devices', 'distributions', 'engines', 'estimate', 'fill', 'key', 'prepare', 'reduce', 'sample', 'sample_logits', 'shuffled', 'bits', 'uniform', 'normal', 'exponential', 'lognormal', 'truncated_normal', 'gamma', 'log_gamma', 'beta', 'chi_square', 'student_t', 'fisher_f', 'cauchy', 'laplace', 'logistic', 'gumbel', 'weibull', 'pareto', 'rayleigh', 'triangular', 'von_mises', 'inverse_gaussian', 'power', 'noncentral_chi_square', 'noncentral_f', 'bernoulli', 'integers', 'rademacher', 'poisson', 'binomial', 'geometric', 'negative_binomial', 'hypergeometric', 'zipf', 'logseries', 'categorical', 'dirichlet', 'multinomial', 'multivariate_hypergeometric', 'multivariate_normal', 'permutation', 'sobol']

def bits(key: KeyLike, shape: Shape | None = None, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of bits values, by default u32.

    It gives every value of the dtype. Algorithm: the engine's words, little-endian.
    Parameters are numbers or arrays. `randjit.fill` describes the options.
    """

def uniform(key: KeyLike, shape: Shape | None = None, low: ArrayLike = 0, high: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of uniform values, by default f32.

    It gives [low, high). Algorithm: 24 random bits (53 in f64), scaled with one rounding.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        low: In (-inf, inf).
        high: In (-inf, inf).
    """

def normal(key: KeyLike, shape: Shape | None = None, mean: ArrayLike = 0, std: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of normal values, by default f32.

    It gives all numbers, to 6.76 std from the mean (9.49 in f64). Algorithm: Box-Muller on neighbouring pairs.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        mean: In (-inf, inf).
        std: In [0, inf).
    """

def exponential(key: KeyLike, shape: Shape | None = None, scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of exponential values, by default f32.

    It gives (0, inf), to 22.9 times scale (45.1 in f64). Algorithm: inversion of a whole word.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        scale: In [0, inf).
    """

def lognormal(key: KeyLike, shape: Shape | None = None, mean: ArrayLike = 0, std: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of lognormal values, by default f32.

    It gives (0, inf). Algorithm: exp of a normal.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        mean: In (-inf, inf).
        std: In [0, inf).
    """

def truncated_normal(key: KeyLike, shape: Shape | None = None, mean: ArrayLike = 0, std: ArrayLike = 1, low: ArrayLike = -inf, high: ArrayLike = inf, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of truncated_normal values, by default f32.

    It gives [low, high]. Algorithm: inversion; with under a quarter of the mass left, rejection from a truncated exponential.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        mean: In (-inf, inf).
        std: In [0, inf).
        low: In [-inf, inf).
        high: In (-inf, inf].
    """

def gamma(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of gamma values, by default f32.

    It gives (0, inf). Algorithm: Marsaglia-Tsang rejection; below alpha = 1, gamma(alpha + 1) times a power of a uniform.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In [0, inf).
        scale: In [0, inf).
    """

def log_gamma(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of log_gamma values, by default f32.

    It gives all numbers. Algorithm: the logarithm of gamma's variate, formed without underflow.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In (0, inf).
    """

def beta(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., beta: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of beta values, by default f32.

    It gives (0, 1). Algorithm: x / (x + y) for two gammas, from their logarithms if a shape is below 1.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In [0, inf).
        beta: In [0, inf).
    """

def chi_square(key: KeyLike, shape: Shape | None = None, df: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of chi_square values, by default f32.

    It gives (0, inf). Algorithm: gamma(df / 2, 2).
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        df: In [0, inf).
    """

def student_t(key: KeyLike, shape: Shape | None = None, df: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of student_t values, by default f32.

    It gives all numbers. Algorithm: Bailey's polar transform, with no rejection.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        df: In (0, inf].
    """

def fisher_f(key: KeyLike, shape: Shape | None = None, df1: ArrayLike = ..., df2: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of fisher_f values, by default f32.

    It gives (0, inf). Algorithm: a ratio of two gammas, from their logarithms if a df is below 2.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        df1: In (0, inf].
        df2: In (0, inf].
    """

def cauchy(key: KeyLike, shape: Shape | None = None, loc: ArrayLike = 0, scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of cauchy values, by default f32.

    It gives all numbers. Algorithm: inversion of a whole word.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        loc: In (-inf, inf).
        scale: In [0, inf).
    """

def laplace(key: KeyLike, shape: Shape | None = None, loc: ArrayLike = 0, scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of laplace values, by default f32.

    It gives all numbers. Algorithm: an exponential with a random sign.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        loc: In (-inf, inf).
        scale: In [0, inf).
    """

def logistic(key: KeyLike, shape: Shape | None = None, loc: ArrayLike = 0, scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of logistic values, by default f32.

    It gives all numbers. Algorithm: inversion of a whole word.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        loc: In (-inf, inf).
        scale: In [0, inf).
    """

def gumbel(key: KeyLike, shape: Shape | None = None, loc: ArrayLike = 0, scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of gumbel values, by default f32.

    It gives all numbers. Algorithm: minus the logarithm of an exponential.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        loc: In (-inf, inf).
        scale: In [0, inf).
    """

def weibull(key: KeyLike, shape: Shape | None = None, k: ArrayLike = ..., scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of weibull values, by default f32.

    It gives (0, inf). Algorithm: a power of an exponential.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        k: In (0, inf].
        scale: In [0, inf).
    """

def pareto(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of pareto values, by default f32.

    It gives [scale, inf). Algorithm: exp of an exponential.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In (0, inf].
        scale: In (0, inf).
    """

def rayleigh(key: KeyLike, shape: Shape | None = None, scale: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of rayleigh values, by default f32.

    It gives (0, inf). Algorithm: the square root of an exponential.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        scale: In [0, inf).
    """

def triangular(key: KeyLike, shape: Shape | None = None, low: ArrayLike = ..., mode: ArrayLike = ..., high: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of triangular values, by default f32.

    It gives [low, high]. Algorithm: inversion of a whole word.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        low: In (-inf, inf).
        mode: In (-inf, inf).
        high: In (-inf, inf).
    """

def von_mises(key: KeyLike, shape: Shape | None = None, mean: ArrayLike = ..., kappa: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of von_mises values, by default f32.

    It gives [-pi, pi]. Algorithm: Best-Fisher rejection, in tangents of half angles.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        mean: In [-1000000000000000, 1000000000000000].
        kappa: In [0, inf).
    """

def inverse_gaussian(key: KeyLike, shape: Shape | None = None, mean: ArrayLike = ..., lam: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of inverse_gaussian values, by default f32.

    It gives (0, inf). Algorithm: Michael-Schucany-Haas transform, with no rejection.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        mean: In (0, inf).
        lam: In (0, inf].
    """

def power(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of power values, by default f32.

    It gives (0, 1). Algorithm: exp of a negated exponential.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In (0, inf].
    """

def noncentral_chi_square(key: KeyLike, shape: Shape | None = None, df: ArrayLike = ..., nonc: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of noncentral_chi_square values, by default f32.

    It gives (0, inf). Algorithm: a gamma and a shifted normal's square; below df = 1, a Poisson mixture of gammas.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        df: In (0, inf).
        nonc: In [0, 1e+19].
    """

def noncentral_f(key: KeyLike, shape: Shape | None = None, df1: ArrayLike = ..., df2: ArrayLike = ..., nonc: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of noncentral_f values, by default f32.

    It gives (0, inf). Algorithm: a noncentral chi-square over a gamma, from their logarithms if a df is small.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        df1: In (0, inf).
        df2: In (0, inf).
        nonc: In [0, 1e+19].
    """

def bernoulli(key: KeyLike, shape: Shape | None = None, p: ArrayLike = 0.5, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of bernoulli values, by default bool.

    It gives 0 and 1. Algorithm: 16 random bits against p, and 64 more on a tie.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        p: In [0, 1].
    """

def integers(key: KeyLike, shape: Shape | None = None, low: ArrayLike = ..., high: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of integers values, by default i64.

    It gives low to high - 1, up to the whole of i64 or u64. Algorithm: 32 random bits (64 for a 64-bit dtype) times the range, and 64 more if they could carry.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        low: In (-inf, inf).
        high: In (-inf, inf).
    """

def rademacher(key: KeyLike, shape: Shape | None = None, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of rademacher values, by default i64.

    It gives -1 and 1. Algorithm: the top bit of 16.
    Parameters are numbers or arrays. `randjit.fill` describes the options.
    """

def poisson(key: KeyLike, shape: Shape | None = None, rate: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of poisson values, by default i64.

    It gives 0, 1, 2, .... Algorithm: inversion below a rate of 10, then transformed rejection.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        rate: In [0, 9.2e+18].
    """

def binomial(key: KeyLike, shape: Shape | None = None, n: ArrayLike = ..., p: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of binomial values, by default i64.

    It gives 0 to n. Algorithm: inversion below a mean of 10, then transformed rejection.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        n: In [0, 9.2e+18].
        p: In [0, 1].
    """

def geometric(key: KeyLike, shape: Shape | None = None, p: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of geometric values, by default i64.

    It gives 1, 2, 3, .... Algorithm: inversion of an exponential, in two parts when p is tiny.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        p: In [1e-300, 1].
    """

def negative_binomial(key: KeyLike, shape: Shape | None = None, n: ArrayLike = ..., p: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of negative_binomial values, by default i64.

    It gives 0, 1, 2, ... failures. Algorithm: inversion up to a mean of 25 if p is 0.1 or more, else Poisson with a gamma rate.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        n: In [0, inf).
        p: In [1e-300, 1].
    """

def hypergeometric(key: KeyLike, shape: Shape | None = None, good: ArrayLike = ..., bad: ArrayLike = ..., draws: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of hypergeometric values, by default i64.

    It gives max(0, draws - bad) to min(good, draws). Algorithm: inversion below a mean of 10, then transformed rejection.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        good: In [0, 4.6e+18].
        bad: In [0, 4.6e+18].
        draws: In [0, 9.2e+18].
    """

def zipf(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of zipf values, by default i64.

    It gives 1, 2, 3, ... below 2^53. Algorithm: rejection from a hat that is level between powers of two.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In (1, inf).
    """

def logseries(key: KeyLike, shape: Shape | None = None, p: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of logseries values, by default i64.

    It gives 1, 2, 3, .... Algorithm: inversion up to p = 0.9, then a mixture of geometrics.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        p: In [0, 1).
    """

def categorical(key: KeyLike, shape: Shape | None = None, weights: ArrayLike = ..., logits: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of categorical values, by default i64.

    It gives the classes from 0 on; give either weights or logits. Algorithm: an alias table in 63-bit integers.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        weights: In [0, inf).
        logits: In [-inf, inf).
    """

def dirichlet(key: KeyLike, shape: Shape | None = None, alpha: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of dirichlet values, by default f32.

    It gives shares along the last axis that add up to 1. Algorithm: gamma variates over their sum, scaled so that they cannot underflow.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        alpha: In [0, 1e+28).
    """

def multinomial(key: KeyLike, shape: Shape | None = None, n: ArrayLike = ..., weights: ArrayLike = ..., logits: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of multinomial values, by default i64.

    It gives counts along the last axis that add up to n; give either weights or logits. Algorithm: a binomial for each class, given those before it.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        n: In [0, 9.2e+18].
        weights: In [0, inf).
        logits: In [-inf, inf).
    """

def multivariate_hypergeometric(key: KeyLike, shape: Shape | None = None, colors: ArrayLike = ..., draws: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of multivariate_hypergeometric values, by default i64.

    It gives counts along the last axis that add up to draws; colors are whole numbers. Algorithm: a hypergeometric for each color, given those before it.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        colors: In [0, 9007199254740992).
        draws: In [0, 4.6e+18].
    """

def multivariate_normal(key: KeyLike, shape: Shape | None = None, mean: ArrayLike = ..., cov: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of multivariate_normal values, by default f32.

    It gives vectors along the last axis; cov is symmetric and positive semidefinite. Algorithm: a pivoted Cholesky factor times Box-Muller normals.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        mean: In (-inf, inf).
        cov: In (-inf, inf).
    """

def permutation(key: KeyLike, shape: Shape | None = None, n: ArrayLike = ..., *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of permutation values, by default i64.

    It gives 0 to n - 1 along the last axis, whose length n is unless an index is given. Algorithm: a cycle-walking Feistel network of 12 rounds; Fisher-Yates up to n = 48.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        n: In [1, 1.152921504606847e+18].
    """

def sobol(key: KeyLike, shape: Shape | None = None, scramble: ArrayLike = 1, *, dtype: Any = None, **options: Unpack[Options]) -> NDArray[Any]:
    """A new array of sobol values, by default f64.

    It gives points of [0, 1)^d along the last axis, with d up to 3667. Algorithm: Joe and Kuo's direction numbers, with nested scrambling by a hash.
    Parameters are numbers or arrays. `randjit.fill` describes the options.

    Args:
        scramble: In [0, 1].
    """
