"""Exported headers in programs that have several, or that are built with fast-math."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from command import succeed

HOST_COMPILERS = ["g++", "clang++-19"]
DEFAULT_NAMESPACE = "randjit_randjit_expression"
COUNT = 64


def export(name: str, spec: str, namespace: str = "") -> bytes:
    """Writes `name`.cpp, whose function `name` prints a header's values. Gives the library's."""
    Path(f"{name}.h").write_bytes(succeed(f"emit '{spec}' --target header"))
    chosen = f"#define RANDJIT_NAMESPACE {namespace}" if namespace else ""
    Path(f"{name}.cpp").write_text(f"""{chosen}
        #include <stdio.h>
        #include "{name}.h"
        void {name}() {{
          for (int i = 0; i < {COUNT}; ++i) {{
            const float value = {namespace or DEFAULT_NAMESPACE}::sample({{0, 0}}, i);
            fwrite(&value, sizeof value, 1, stdout);
          }}
        }}""")
    return succeed(f"sample '{spec}' --shape {COUNT} --device reference --out -")


def errors_of(command: str) -> str:
    """What a compiler says if it fails."""
    arguments = shlex.split(command)
    if shutil.which(arguments[0]) is None:
        pytest.skip(f"{arguments[0]} is not on PATH")
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    return result.stderr + result.stdout if result.returncode != 0 else ""


@pytest.mark.parametrize(("compiler", "namespace"), [("g++", ""), ("clang++-19", "shared")])
def test_two_headers_in_one_program_give_their_own_values(compiler: str, namespace: str) -> None:
    expected = export("a", "uniform() + 1", namespace) + export("b", "uniform() * 3", namespace)
    Path("main.cpp").write_text("void a(); void b(); int main() { a(); b(); }")
    assert errors_of(f"{compiler} -std=c++11 -Wall -Wextra -Werror a.cpp b.cpp main.cpp") == ""
    assert subprocess.check_output("./a.out") == expected


@pytest.mark.parametrize("compiler", HOST_COMPILERS)
def test_options_that_change_values_do_not_compile(compiler: str) -> None:
    export("a", "uniform() + 1")
    unsafe = ["-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-ffinite-math-only"]
    unsafe += ["-fassociative-math -fno-signed-zeros -fno-trapping-math"]
    unsafe += ["-freciprocal-math", "-fno-signed-zeros"]
    if compiler != "g++":
        unsafe += ["-fassociative-math -fno-signed-zeros", "-fapprox-func"]
        unsafe += ["-fno-honor-nans", "-fno-honor-infinities"]
    for options in unsafe:
        assert "fast-math changes" in errors_of(f"{compiler} -fsyntax-only {options} a.cpp"), (
            options
        )
    for options in ["-fno-math-errno -fno-trapping-math", "-ffast-math -fno-fast-math"]:
        assert errors_of(f"{compiler} -fsyntax-only {options} a.cpp") == ""


@pytest.mark.parametrize("compiler", HOST_COMPILERS)
def test_a_link_that_flushes_subnormals_changes_nothing(compiler: str) -> None:
    expected = export("a", "uniform() * 1e-30 * 1e-9")
    Path("main.cpp").write_text("""
        void a();
        volatile float tiny = 1e-30f, factor = 1e-9f;
        int main() { a(); return tiny * factor == 0 ? 0 : 1; }""")
    assert errors_of(f"{compiler} -O2 -c a.cpp") == ""
    assert errors_of(f"{compiler} -ffast-math a.o main.cpp") == ""
    # The status says that the program did flush, and still does.
    assert subprocess.check_output("./a.out") == expected


def test_nvcc_refuses_to_flush_subnormals() -> None:
    export("a", "uniform() + 1")
    Path("a.cu").write_text("""#define RANDJIT_NAMESPACE a
        #include "a.h"
        __global__ void run(float* out) { *out = a::sample({0, 0}, 0); }""")
    assert "compile_with_ftz_false" in errors_of("nvcc -cubin --use_fast_math a.cu")
    assert errors_of("nvcc -cubin -Werror all-warnings --use_fast_math --ftz=false a.cu") == ""
