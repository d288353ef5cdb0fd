"""What PyTorch and JAX share in differentiating a draw.

Most derivatives are fills of `grad NAME: SPEC`. The components of a Dirichlet or a multivariate
normal move together, so those two have a rule on top.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ._windows import lay_out

DIRICHLET, MULTIVARIATE_NORMAL = "dirichlet", "multivariate_normal"
# A step in one alpha moves the shares towards that corner at this rate.
DIRICHLET_RATES = "where(x > 0 and rest > 0, x * beta_slope(x, alpha, rest), 0)"


def derivative_spec(spec: str, name: str) -> str:
    return f"grad {name}: {spec}"


def coupled_family(spec: str, name: str) -> str | None:
    """Which of the two the call is, if its rule covers the parameter."""
    family = "".join(re.findall(r"^\s*(\w+)", spec)).lower()
    has_rule = family == DIRICHLET or (family == MULTIVARIATE_NORMAL and name in ("mean", "cov"))
    return family if has_rule else None


def require_derivative(
    spec: str, name: str, shape: Any, arguments: Mapping[str, Any], hint: str
) -> None:
    try:
        if re.match(r"\s*grad \s*\w+\s*:", spec):
            raise ValueError("a draw has no second derivative")
        if coupled_family(spec, name) is None:
            lay_out(derivative_spec(spec, name), shape, "f64", arguments)
    except ValueError as error:
        raise ValueError(f"{name} is being differentiated; {hint}. {error}") from None


def whitened(xp: Any, offset: Any, cov: Any) -> Any:
    """A step in `cov` moves a draw by half that step times this."""
    return (xp.linalg.pinv(cov, hermitian=True) @ offset[..., None])[..., 0]
