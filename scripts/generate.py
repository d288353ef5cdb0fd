"""Writes all that follows from the catalogue of distributions and from the compiled module.

It needs the built package on PYTHONPATH, and `randjit` on PATH.
"""

import argparse
import inspect
import math
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import randjit as rj
from nanobind.stubgen import StubGen
from randjit import _core
from randjit._catalogue import Distribution, Parameter

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/distributions.md"
PACKAGE = ROOT / "bindings/python/randjit"
HEADER = ROOT / "distributions/random/include/randjit/distributions/dist.hpp"
NOTICE = "Written by scripts/generate.py."

HEAD = "| Distribution | Parameters | Support | Dtype | Algorithm |\n|---|---|---|---|---|\n"
ENTRY = re.compile(
    r"^  (?P<signature>\w+\(.*\))\n"
    r" +gives (?P<support>.*); (?P<dtype>\w+) by default\n"
    r" +by (?P<algorithm>.*)\n"
    r"(?: +needs (?P<needs>.*)\n)?",
    re.MULTILINE,
)
ROW = "| `{signature}` | {needs} | {support} | {dtype} | {algorithm} |\n"


def reference_page() -> str:
    listing = subprocess.run(["randjit", "list"], capture_output=True, text=True, check=True).stdout
    section = listing.split("\n\n")[0] + "\n"
    if ENTRY.sub("", section) != "Distributions\n":
        sys.exit("`randjit list` has lines that this script cannot read")
    rows = "".join(ROW.format(**match.groupdict("")) for match in ENTRY.finditer(section))
    before, rest = PAGE.read_text().split(HEAD)
    return before + HEAD + rows + re.sub(r"\A(\|.*\n)*", "", rest)


def python_parameter(parameter: Parameter) -> str:
    default = "..." if parameter.default is None else f"{parameter.default:g}"
    return f"{parameter.name}: ArrayLike = {default}"


def python_function(distribution: Distribution) -> str:
    parameters = ["key: KeyLike", "shape: Shape | None = None"]
    parameters += map(python_parameter, distribution.parameters)
    parameters += ["*", "dtype: Any = None", "**options: Unpack[Options]"]
    docstring = f'"""{inspect.getdoc(getattr(rj, distribution.name))}\n"""\n'
    signature = f"def {distribution.name}({', '.join(parameters)}) -> NDArray[Any]:\n"
    return signature + textwrap.indent(docstring, "    ")


def package_stub() -> str:
    functions = {each.name: python_function(each) for each in rj.distributions()}
    lines = [f'"""{rj.__doc__}"""', f"# {NOTICE}", ""]
    lines += ["from math import inf", "from typing import Any, Unpack", ""]
    lines += ["from numpy.typing import ArrayLike, NDArray", ""]
    lines += [f"from . import {name} as {name}" for name in vars(rj)["_SUBMODULES"]]
    lines += ["from ._arrays import Shape", "from ._fill import KeyLike, Options"]
    homes = {
        name: path.stem
        for path in sorted(PACKAGE.glob("_*.py"))
        for name in re.findall(r"^(?:def|class) (\w+)", path.read_text(), re.MULTILINE)
        if name in rj.__all__
        and getattr(sys.modules.get(f"randjit.{path.stem}"), name, None) is getattr(rj, name)
    }
    lines += [f"from .{home} import {name} as {name}" for name, home in homes.items()]
    lines += ["", "__version__: str", f"__all__ = {rj.__all__}", ""]
    return "\n".join([*lines, *functions.values()])


def core_stub() -> str:
    stub = StubGen(_core, max_expr_length=0)
    stub.put(_core)
    # What an `nb::object` holds depends on the call's arguments.
    text = stub.get().replace("-> object:", "-> Any:")
    return f'# {NOTICE}\n# mypy: disable-error-code="type-arg"\nfrom typing import Any\n{text}'


def cpp_parameter(parameter: Parameter) -> str:
    declaration, default = f"const ParamValue& {parameter.name}", parameter.default
    if default is None:
        return f"{declaration} = absent" if parameter.example is None else declaration
    infinite = "-infinity" if default < 0 else "infinity"
    return f"{declaration} = {infinite if math.isinf(default) else default}"


def cpp_function(distribution: Distribution) -> str:
    parameters = [cpp_parameter(each) for each in distribution.parameters]
    # `weights` has an example, but may be left out where `logits` may.
    parameters = [
        f"{each} = absent" if "=" not in each and later.endswith("absent") else each
        for each, later in zip(parameters, [*parameters[1:], ""], strict=False)
    ]
    names = ", ".join(each.name for each in distribution.parameters)
    notes = [f"Gives {distribution.support}, by default as {distribution.dtype}."]
    notes += [f"`{each.name}` is in {each.domain}." for each in distribution.parameters]
    comment = textwrap.fill(" ".join(notes), 100, initial_indent="/// ", subsequent_indent="/// ")
    return (
        f"{comment}\ninline Distribution {distribution.name}({', '.join(parameters)}) {{\n"
        f'  return family("{distribution.name}")({names});\n}}\n'
    )


def cpp_header() -> str:
    opening = f"""\
// {NOTICE}
// clang-format off
#pragma once

#include "randjit/distributions/registry.hpp"

/// A function for each built-in distribution, as in `fill(client, key, dist::normal(0, 2), out)`.
namespace randjit::dist {{

/// In place of a parameter that is left out, as `weights` is where `logits` is given.
inline constexpr f64 absent = std::numeric_limits<f64>::quiet_NaN();
inline constexpr f64 infinity = std::numeric_limits<f64>::infinity();
"""
    return "\n".join(
        [opening, *map(cpp_function, rj.distributions()), "}  // namespace randjit::dist\n"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a file is stale")
    check = parser.parse_args().check
    files = {
        PAGE: reference_page(),
        PACKAGE / "__init__.pyi": package_stub(),
        PACKAGE / "_core.pyi": core_stub(),
        HEADER: cpp_header(),
    }
    for path, fresh in files.items():
        if path.exists() and path.read_text() == fresh:
            continue
        if check:
            sys.exit(f"{path.relative_to(ROOT)} is stale; run scripts/generate.py")
        path.write_text(fresh)


if __name__ == "__main__":
    main()
